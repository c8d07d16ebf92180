/* Whatever parses as a quantity gives an amount whose text parses back to that amount. */
#include "cohortd/quantity.h"
#include "fuzz.h"

static void check_round_trip(const char *resource, wide quantity)
{
    int64_t amount = amount_clamp(quantity_to_amount(resource, quantity));
    struct amount_text formatted = amount_format(resource, amount);
    wide again;

    REQUIRE(quantity_parse(formatted.text, &again));
    REQUIRE(quantity_to_amount(resource, again) == amount);
    REQUIRE((amount > 0) == (quantity > 0)); /* It rounds up, and never wraps. */
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    static const char *const resources[] = {"cpu", "memory", "example.com/gpu"};
    char *text = xstrndup(data, size);
    wide quantity;

    if (quantity_parse(text, &quantity))
        for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
            check_round_trip(resources[i], quantity);
    free(text);
    return 0;
}
