/* Times the pure core at 1, 10 and 100 times its usual size, and the decoder. Prints JSON.
 *
 *     microbench SECONDS PODS WORKLOADS
 *
 * SECONDS is spent on each figure. The other two are files that hold a list of that kind. */
#include <stdio.h>
#include <uv.h>

#include "cases.h"
#include "cohortd/file.h"
#include "cohortd/framer.h"
#include "scenes.h"

#define ROUNDS 25
#define SIZES 3
#define LIST_MAX_BYTES (256 << 20)
#define CHUNK_BYTES 16384 /* What libcurl hands over at a time. */

struct timing {
    bool (*step)(void *context);
    void *context;
    double best; /* Seconds for one step. Noise only ever adds. */
};

static double time_round(const char *name, const struct timing *timing, double seconds)
{
    uint64_t start = uv_hrtime(), steps = 0;
    double spent;

    do {
        /* In ever larger batches, so that reading the clock costs next to nothing. */
        for (uint64_t end = steps + steps / 4 + 1; steps < end; steps++) {
            if (!timing->step(timing->context)) {
                fprintf(stderr, "microbench: %s gave a wrong result\n", name);
                exit(EXIT_FAILURE);
            }
        }
        spent = (double)(uv_hrtime() - start) / 1e9;
    } while (spent < seconds);
    return spent / (double)steps;
}

/* Those that are compared take turns, since the speed of a shared machine drifts. */
static void time_by_turns(const char *name, struct timing *timings, size_t count, double seconds)
{
    for (int round = 0; round < (seconds > 0 ? ROUNDS : 1); round++) {
        for (struct timing *timing = timings; timing < timings + count; timing++) {
            double time = time_round(name, timing, seconds / ROUNDS);
            timing->best = round ? MIN(timing->best, time) : time;
        }
    }
}

struct case_run {
    const struct bench_case *of;
    struct trial trial;
};

static bool step_case(void *run_)
{
    struct case_run *run = run_;
    return run->of->step(&run->trial);
}

static void report_case(cJSON *report, const struct bench_case *of, double seconds)
{
    cJSON *sizes = cJSON_AddArrayToObject(report, "sizes");
    struct case_run runs[SIZES];
    struct timing timings[SIZES];

    for (int i = 0, size = of->usual_size; i < SIZES; i++, size *= 10) {
        runs[i] = (struct case_run){of, {.size = size}};
        timings[i] = (struct timing){step_case, &runs[i], 0};
        of->set_up(&runs[i].trial);
        scene_settle(runs[i].trial.store);
    }
    time_by_turns(of->name, timings, SIZES, seconds);

    json_add_string(report, "unit", of->unit);
    for (int i = 0; i < SIZES; i++) {
        cJSON *figure = json_append_object(sizes, NULL);

        json_add_int(figure, "size", runs[i].trial.size);
        cJSON_AddNumberToObject(figure, "microseconds", 1e6 * timings[i].best);
        vec_free(&runs[i].trial.subjects);
        store_free(runs[i].trial.store);
    }
}

struct decoding {
    enum kind_id kind;
    struct span list;
    struct store *store;
};

static bool put_item(void *decoding_, struct span item, bool whole)
{
    const struct decoding *decoding = decoding_;

    store_put(decoding->store, decoding->kind, item);
    return whole;
}

/* From the bytes of a list to its records in a store, and then away with them. */
static bool decode_list(void *decoding_)
{
    struct decoding *decoding = decoding_;
    struct framer framer = {FRAMING_LIST, LIST_MAX_BYTES, put_item, .context = decoding};
    bool sound = true;

    decoding->store = scene_create(false);
    for (size_t at = 0; sound && at < decoding->list.size; at += CHUNK_BYTES)
        sound = framer_feed(&framer, (struct span){decoding->list.data + at,
                                                   MIN(CHUNK_BYTES, decoding->list.size - at)});
    sound &= map_count(&decoding->store->tables[decoding->kind].records) > 0;
    framer_reset(&framer);
    store_free(decoding->store);
    return sound;
}

static bool parse_list(void *decoding)
{
    cJSON *tree = json_parse(((struct decoding *)decoding)->list);
    bool sound = tree != NULL;

    cJSON_Delete(tree);
    return sound;
}

static void report_decoding(cJSON *reports, enum kind_id kind, const char *path, double seconds)
{
    struct buf text = {0};
    char *error = file_read(path, LIST_MAX_BYTES, &text);

    if (error) {
        fprintf(stderr, "microbench: %s\n", error);
        exit(EXIT_FAILURE);
    }

    struct decoding decoding = {kind, buf_span(&text), NULL};
    cJSON *report = json_append_object(reports, kind_of(kind)->plural);
    double megabytes = (double)text.size / 1e6;
    struct timing timings[] = {{decode_list, &decoding, 0}, {parse_list, &decoding, 0}};

    time_by_turns(path, timings, ARRAY_SIZE(timings), seconds);
    cJSON_AddNumberToObject(report, "ours", megabytes / timings[0].best);
    cJSON_AddNumberToObject(report, "cjson", megabytes / timings[1].best);
    buf_free(&text);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: microbench SECONDS PODS WORKLOADS\n", stderr);
        return 2;
    }
    json_init();

    double seconds = strtod(argv[1], NULL);
    cJSON *report = cJSON_CreateObject();
    cJSON *cases = cJSON_AddArrayToObject(report, "cases");
    cJSON *decoding = cJSON_AddArrayToObject(report, "decoding");

    report_decoding(decoding, KIND_POD, argv[2], seconds);
    report_decoding(decoding, KIND_WORKLOAD, argv[3], seconds);
    for (const struct bench_case *of = bench_cases; of->name; of++)
        report_case(json_append_object(cases, of->name), of, seconds);

    char *text = json_finish(report);
    puts(text);
    free(text);
    return EXIT_SUCCESS;
}
