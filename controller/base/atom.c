#include "cohortd/atom.h"

#include "cohortd/map.h"

struct interned {
    struct map_entry entry;
    uint32_t refs;
    char text[];
};

static struct map table;

static struct interned *interned_of(atom text)
{
    return CONTAINER_OF(text, struct interned, text);
}

atom atom_intern(const char *text)
{
    if (!text)
        return NULL;

    size_t size = strlen(text);
    struct interned *interned = map_find(&table, text, size);
    if (!interned) {
        interned = xmalloc(sizeof *interned + size + 1);
        interned->refs = 0;
        memcpy(interned->text, text, size + 1);
        map_insert(&table, &interned->entry, interned->text, size);
    }
    interned->refs++;
    return interned->text;
}

atom atom_find(const char *text)
{
    struct interned *interned = text ? map_find(&table, text, strlen(text)) : NULL;
    return interned ? interned->text : NULL;
}

atom atom_ref(atom text)
{
    if (text)
        interned_of(text)->refs++;
    return text;
}

void atom_unref(atom text)
{
    if (text && --interned_of(text)->refs == 0) {
        map_remove(&table, &interned_of(text)->entry);
        free(interned_of(text));
    }
}

void atom_assign(atom *slot, atom text)
{
    atom old = *slot;

    *slot = atom_ref(text);
    atom_unref(old);
}

size_t atom_count(void)
{
    return map_count(&table);
}

bool atoms_contain(const atom_vec *atoms, const char *text)
{
    VEC_FOR_EACH (item, atoms)
        if (string_equal(*item, text))
            return true;
    return false;
}

void atoms_free(atom_vec *atoms)
{
    VEC_FOR_EACH (item, atoms)
        atom_unref(*item);
    vec_free(atoms);
}

struct key key_ref(struct key key)
{
    return (struct key){atom_ref(key.namespace), atom_ref(key.name)};
}

void key_unref(struct key key)
{
    atom_unref(key.namespace);
    atom_unref(key.name);
}

int key_compare(struct key a, struct key b)
{
    if (a.namespace != b.namespace)
        return strcmp(or_empty(a.namespace), or_empty(b.namespace));
    return strcmp(a.name, b.name);
}
