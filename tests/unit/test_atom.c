#include <stdio.h>

#include "../support/test.h"
#include "cohortd/atom.h"

#define MANY 5000

static const char *name_of(int index, char name[static 32])
{
    snprintf(name, 32, "pod-%d", index);
    return name;
}

TEST(atoms_keep_their_addresses_while_the_table_grows_and_others_go)
{
    static atom atoms[MANY];
    char name[32];

    for (int i = 0; i < MANY; i++)
        atoms[i] = atom_intern(name_of(i, name));
    for (int i = 0; i < MANY; i += 2)
        assert_ptr_equal(atom_intern(name_of(i, name)), atoms[i]);
    assert_int_equal(atom_count(), MANY);

    for (int i = 0; i < MANY; i++)
        atom_unref(atoms[i]);
    for (int i = 0; i < MANY; i++)
        assert_ptr_equal(atom_find(name_of(i, name)), i % 2 ? NULL : atoms[i]);

    for (int i = 0; i < MANY; i += 2)
        atom_unref(atoms[i]);
    assert_int_equal(atom_count(), 0);
    assert_null(atom_find("pod-0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(atoms_keep_their_addresses_while_the_table_grows_and_others_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
