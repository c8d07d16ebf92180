#include "../support/test.h"
#include "cohortd/scan.h"

/* What scan_to_closer() must agree with. */
static const char *closer_byte_by_byte(const char *at, const char *end)
{
    bool in_string = false;

    for (int depth = 0; at < end; at++) {
        if (*at == '\\')
            at++;
        else if (*at == '"')
            in_string = !in_string;
        else if (!in_string && (*at == '{' || *at == '['))
            depth++;
        else if (!in_string && (*at == '}' || *at == ']') && --depth == 0)
            return at + 1;
    }
    return NULL;
}

TEST(the_closer_is_found_wherever_blocks_and_pieces_end)
{
    static const char alphabet[] = "\"\"\\\\{[{[}]}]aZ;|\xdb\xfd ";
    unsigned closed_past_a_block = 0;

    for (uint64_t start = 0; start < 20000; start++) {
        uint64_t seed = start << 32;
        size_t size = 1 + pick(&seed, 300);
        char *text = xmalloc(size + 1);
        const char *end = text + size, *found = NULL;
        struct nesting nesting = {0};

        for (size_t i = 0; i < size; i++)
            text[i] = alphabet[i < 3 ? 4 : pick(&seed, sizeof alphabet - 1)];
        for (const char *at = text, *cut; !found && at < end; at = cut) {
            cut = at + 1 + pick(&seed, (unsigned)(end - at));
            found = scan_to_closer(&nesting, at, cut);
        }
        assert_ptr_equal(found, closer_byte_by_byte(text, end));
        closed_past_a_block += found && found - text > 64;
        free(text);
    }
    assert_true(closed_past_a_block > 1000);
}

TEST(a_string_ends_at_a_quote_after_an_even_number_of_backslashes)
{
    struct span object = span_of("{\"a\\\\\":\"\\\\\\\"\", \"b\" : \"\\\\\",\"c\":\"\"}");

    assert_true(span_is(scan_string(object, "a\\\\"), "\\\\\\\""));
    assert_true(span_is(scan_string(object, "b"), "\\\\"));
    assert_true(span_is(scan_member(object, "c"), "\"\""));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_closer_is_found_wherever_blocks_and_pieces_end),
        cmocka_unit_test(a_string_ends_at_a_quote_after_an_even_number_of_backslashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
