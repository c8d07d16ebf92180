#include "cohortd/random.h"

/* SplitMix64. */
uint64_t random_next(uint64_t *seed)
{
    uint64_t bits = *seed += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

int64_t backoff_delay(unsigned failures, int64_t first, int64_t longest, uint64_t random)
{
    int64_t delay = MIN(first << MIN(MAX(failures, 1) - 1, 20), longest);
    return delay - (int64_t)(random % (uint64_t)(delay / 2 + 1));
}
