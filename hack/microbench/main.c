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

#define ROUNDS 5
#define LIST_MAX_BYTES (256 << 20)
#define CHUNK_BYTES 16384 /* What libcurl hands over at a time. */

/* The seconds that one step takes, in the best of a few rounds: noise only ever adds. */
static double time_step(const char *name, bool (*step)(void *context), void *context,
                        double seconds)
{
    double best = 0;

    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = uv_hrtime(), steps = 0;
        double spent;

        do {
            /* In ever larger batches, so that reading the clock costs next to nothing. */
            for (uint64_t end = steps + steps / 4 + 1; steps < end; steps++) {
                if (!step(context)) {
                    fprintf(stderr, "microbench: %s gave a wrong result\n", name);
                    exit(EXIT_FAILURE);
                }
            }
            spent = (double)(uv_hrtime() - start) / 1e9;
        } while (spent < seconds / ROUNDS);
        best = round ? MIN(best, spent / (double)steps) : spent / (double)steps;
    }
    return best;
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

    json_add_string(report, "unit", of->unit);
    for (int size = of->usual_size; size <= 100 * of->usual_size; size *= 10) {
        struct case_run run = {of, {.size = size}};
        cJSON *figure = json_append_object(sizes, NULL);

        of->set_up(&run.trial);
        scene_settle(run.trial.store);
        json_add_int(figure, "size", size);
        cJSON_AddNumberToObject(figure, "microseconds",
                                1e6 * time_step(of->name, step_case, &run, seconds));
        vec_free(&run.trial.subjects);
        store_free(run.trial.store);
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
    sound &= map_count(&decoding->store->tables[decoding->kind]) > 0;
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

    cJSON_AddNumberToObject(report, "ours",
                            megabytes / time_step(path, decode_list, &decoding, seconds));
    cJSON_AddNumberToObject(report, "cjson",
                            megabytes / time_step(path, parse_list, &decoding, seconds));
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
