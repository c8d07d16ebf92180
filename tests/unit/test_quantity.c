#include "../support/test.h"
#include "cohortd/quantity.h"

static int64_t amount_of(const char *resource, const char *text)
{
    wide quantity;

    if (!quantity_parse(text, &quantity))
        fail_msg("%s was refused", text);
    return quantity_to_amount(resource, quantity);
}

TEST(reads_every_form_by_value)
{
    static const struct {
        const char *text;
        int64_t millicores, units;
    } cases[] = {
        {"3", 3000, 3},
        {"+3", 3000, 3},
        {"1900m", 1900, 2},
        {"100m", 100, 1},
        {".5", 500, 1},
        {"5.", 5000, 5},
        {"1n", 1, 1},
        {"1500u", 2, 1},
        {"1e3", 1000000, 1000},
        {"1E3", 1000000, 1000},
        {"12e-1", 1200, 2},
        {"220M", 220000000000, 220000000},
        {"0.5Gi", 536870912000, 536870912},
        {"0.1Ki", 102400, 103},
        {"0.0000000000000000000000000000000000000000001Ei", 1, 1},
        {"1.0000000000000000000000000000000000000000001", 1001, 2},
        {"0e99999999999999999999", 0, 0},
        {"1e-99999999999999999999", 1, 1},
        {"1E", AMOUNT_MAX, 1000000000000000000},
        {"9223372036854775806", AMOUNT_MAX, AMOUNT_MAX - 1},
        {"9223372036854775808", AMOUNT_MAX, AMOUNT_MAX},
        {"8Ei", AMOUNT_MAX, AMOUNT_MAX},
        {"1e99999999999999999999", AMOUNT_MAX, AMOUNT_MAX},
        {"999999999999999999999999999999999999999999999999Ei", AMOUNT_MAX, AMOUNT_MAX},
    };

    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_int_equal(amount_of("cpu", cases[i].text), cases[i].millicores);
        assert_int_equal(amount_of("memory", cases[i].text), cases[i].units);
    }
}

TEST(refuses_what_kubernetes_refuses)
{
    static const char *const texts[] = {"",      ".",     "-",    "1K",   "1ki", "1mi",
                                        "1 ",    " 1",    "1 Gi", "Gi",   "1e",  "1e+",
                                        "1e1.5", "1.2.3", "0x10", "1GiB", "--1"};
    wide quantity;

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        if (quantity_parse(texts[i], &quantity))
            fail_msg("\"%s\" was accepted", texts[i]);
}

TEST(writes_readable_text)
{
    assert_string_equal(amount_format("cpu", 1500).text, "1500m");
    assert_string_equal(amount_format("cpu", 16000).text, "16");
    assert_string_equal(amount_format("cpu", -5).text, "0");
    assert_string_equal(amount_format("memory", INT64_C(40) << 30).text, "40Gi");
    assert_string_equal(amount_format("memory", 1536 << 20).text, "1536Mi");
    assert_string_equal(amount_format("memory", 220000000).text, "220M");
    assert_string_equal(amount_format("memory", 128000000000).text, "128G");
    assert_string_equal(amount_format("nvidia.com/gpu", 1024).text, "1024");
    assert_string_equal(amount_format("pods", (wide)AMOUNT_MAX * 3).text, "9223372036854775807");
}

TEST(what_is_written_reads_back)
{
    static const char *const resources[] = {"cpu", "memory", "example.com/device"};
    uint64_t seed = 1;

    for (int i = 0; i < 20000; i++) {
        wide amount = pick(&seed, 5000);
        for (unsigned scale = pick(&seed, 7), base = pick(&seed, 2) ? 1000 : 1024; scale--;)
            amount *= base;

        const char *resource = resources[pick(&seed, 3)];
        assert_int_equal(amount_of(resource, amount_format(resource, amount).text),
                         amount_clamp(amount));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_every_form_by_value),
        cmocka_unit_test(refuses_what_kubernetes_refuses),
        cmocka_unit_test(writes_readable_text),
        cmocka_unit_test(what_is_written_reads_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
