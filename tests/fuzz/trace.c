/* Any file gives an error, or jobs in order whose times cannot overflow. */
#include "../../cli/simulate/trace.h"
#include "cohortd/clock.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    struct trace trace = {0};
    char *error = trace_parse((struct span){data, size}, &(word_vec){0}, &trace);

    if (!error)
        VEC_FOR_EACH (job, &trace.jobs) {
            REQUIRE(*job->name && job->requests && job->pods > 0);
            REQUIRE(job->submit >= (job == trace.jobs.items ? 0 : job[-1].submit));
            REQUIRE(MIN(job->duration, job->limit) >= 0);
            REQUIRE(MAX(job->duration, job->limit) <= (int64_t)TRACE_MAX_SECONDS * SECOND);
        }
    trace_destroy(&trace);
    free(error);
    return 0;
}
