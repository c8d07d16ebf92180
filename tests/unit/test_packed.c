#include "../support/test.h"
#include "cohortd/buf.h"
#include "cohortd/packed.h"

#define TEXTS 200

/* Of any length from none to past the window, and in runs that are alike or have nothing in common.
 */
static char *random_text(uint64_t *seed, unsigned index)
{
    uint64_t family = index / 50;
    struct buf text = {0};

    buf_puts(&text, "");
    for (unsigned size = index % 7 ? pick(seed, 20000) : 0; size; size--)
        buf_put_char(&text, (char)(1 + pick(index % 100 < 50 ? &family : seed, 255)));
    return text.data;
}

TEST(any_text_comes_back_whichever_others_have_gone)
{
    struct packer packer = {0};
    struct packed *packed[TEXTS];
    char *texts[TEXTS];
    uint64_t seed = 0;

    for (unsigned i = 0; i < TEXTS; i++) {
        texts[i] = random_text(&seed, i);
        packed[i] = packed_create(&packer, texts[i]);
    }
    for (unsigned step = 0; step < TEXTS; step++) {
        unsigned i = step * 37 % TEXTS;
        char *text = packed_text(packed[i]);

        assert_string_equal(text, texts[i]);
        packed_free(packed[i]);
        free(texts[i]);
        free(text);
    }
    assert_null(packer.sample);
}

TEST(equal_texts_are_known_by_their_bytes)
{
    struct packer packer = {0};
    struct packed *a = packed_create(&packer, "{\"suspend\":true}"),
                  *b = packed_create(&packer, "{\"suspend\":true}"),
                  *c = packed_create(&packer, "{\"suspend\":null}");

    assert_true(packed_equal(a, b) && packed_equal(NULL, NULL));
    assert_false(packed_equal(a, c) || packed_equal(a, NULL));
    packed_free(a);
    packed_free(b);
    packed_free(c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_text_comes_back_whichever_others_have_gone),
        cmocka_unit_test(equal_texts_are_known_by_their_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
