/* Reads a job's spec through its adapter. */
#include <stdlib.h>

#include "cohortd/job_adapter.h"

void job_view_fail(struct job_view *view, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    if (!view->problem)
        view->problem = xvasprintf(format, args);
    va_end(args);
}

int64_t count_at(const cJSON *object, const char *path, int64_t fallback)
{
    int64_t count;

    if (!path || !json_to_int(json_at(object, path), &count))
        count = fallback;
    return MAX(0, MIN(count, INT32_MAX));
}

int64_t job_view_count(struct job_view *view, const cJSON *object, const char *path,
                       int64_t fallback)
{
    const cJSON *value = path ? json_at(object, path) : NULL;
    int64_t count;

    if (value && !cJSON_IsNull(value) &&
        (!json_to_int(value, &count) || count < 0 || count > INT32_MAX))
        job_view_fail(view, "%s must be a whole number from 0 to %d", path, INT32_MAX);
    return count_at(object, path, fallback);
}

bool template_is_started(const cJSON *template)
{
    return json_get(json_at(template, "metadata.labels"), POD_SET_LABEL) != NULL;
}

/* ---- Parts ---- */

static struct part *add_part(struct job_view *view, const char *name, cJSON *body, cJSON *template)
{
    char *lower = xstrdup(name);

    string_lower(lower);
    VEC_PUSH(&view->parts, (struct part){atom_intern(lower), .body = body, .template = template,
                                         .ranks = view->adapter ? view->adapter->ranks
                                                                : (struct rank_labels){0}});
    view->started |= template_is_started(template);
    free(lower);
    return &view->parts.items[view->parts.count - 1];
}

struct part *job_view_derive(struct job_view *view, const char *name, cJSON *body, cJSON *template,
                             int64_t replicas, int64_t pods_each)
{
    struct part *part = add_part(view, name, body, template);

    part->replicas = replicas;
    part->pods_each = pods_each;
    return part;
}

void part_count_pods(struct part *part)
{
    int64_t parallelism = count_at(part->body, part->rule->parallelism, 1);

    part->pods_each = MIN(parallelism, count_at(part->body, part->rule->completions, parallelism));
}

static void follow_rule(struct job_view *view, const struct part_rule *rule, cJSON *item)
{
    const char *name =
        rule->name_path ? cJSON_GetStringValue(json_at(item, rule->name_path)) : rule->name;
    cJSON *body = rule->body ? json_at(item, rule->body) : item,
          *template = json_at(body, rule->template);

    if (rule->is_optional && !(rule->path && !rule->name_path ? item : template))
        return;
    if (!name) {
        job_view_fail(view, "An item of %s has no %s", rule->path, rule->name_path);
    } else if (!cJSON_IsObject(template)) {
        job_view_fail(view, "Pod set %s has no pod template at %s", name, rule->template);
    } else {
        struct part *part = add_part(view, name, body, template);

        part->rule = rule;
        part->replicas = job_view_count(view, item, rule->replicas, 1);
        job_view_count(view, body, rule->parallelism, 1);
        part_count_pods(part);
    }
}

void job_view_follow_rules(struct job_view *view, const struct part_rule *rules, cJSON *spec)
{
    for (const struct part_rule *rule = rules; rule && rule->template; rule++) {
        cJSON *item, *found = rule->path ? json_at(spec, rule->path) : spec;

        if (!rule->name_path)
            follow_rule(view, rule, found);
        else if (found && !cJSON_IsNull(found) && !cJSON_IsArray(found))
            job_view_fail(view, "%s must be a list", rule->path);
        else
            cJSON_ArrayForEach (item, found)
                follow_rule(view, rule, item);
    }
}

/* ---- The view ---- */

struct job_view job_view_open(const struct job_adapter *adapter, const struct api_job *job,
                              const struct api_runtime *runtime)
{
    struct job_view view = {adapter, job, runtime, job_parse_spec(job),
                            .status = json_parse_object(job->status)};

    view.suspended = cJSON_IsTrue(json_at(view.spec, adapter->suspend));
    job_view_follow_rules(&view, adapter->parts, view.spec);
    if (adapter->find_parts)
        adapter->find_parts(&view);
    if (!view.parts.count)
        job_view_fail(&view, "It has no pod template");
    return view;
}

void job_view_close(struct job_view *view)
{
    VEC_FOR_EACH (part, &view->parts) {
        atom_unref(part->name);
        if (!part->rule)
            cJSON_Delete(part->template);
    }
    vec_free(&view->parts);
    cJSON_Delete(view->spec);
    cJSON_Delete(view->status);
    free(view->problem);
}

int64_t part_pods(const struct part *part)
{
    return MIN(part->replicas * part->pods_each, INT32_MAX);
}

char *job_view_check_topology(const struct job_view *view)
{
    bool has_groups = false;

    VEC_FOR_EACH (part, &view->parts) {
        const cJSON *annotations = json_at(part->template, "metadata.annotations");
        char *error = topology_annotations_check(annotations, part_pods(part));

        if (error)
            return error_wrap(error, "Pod set %s", part->name);
        has_groups |= json_get(annotations, POD_SET_GROUP_ANNOTATION) != NULL;
    }

    cJSON *pod_sets = has_groups ? job_view_pod_sets(view) : NULL;
    char *error = pod_set_groups_check(pod_sets);
    cJSON_Delete(pod_sets);
    return error;
}

char *job_view_check(const struct job_view *view)
{
    if (view->problem)
        return xstrdup(view->problem);
    if (view->parts.count > MAX_POD_SETS)
        return xasprintf("It has %u pod sets, and a Workload takes at most %d", view->parts.count,
                         MAX_POD_SETS);
    VEC_FOR_EACH (part, &view->parts)
        for (const struct part *earlier = view->parts.items; earlier < part; earlier++)
            if (earlier->name == part->name)
                return xasprintf("Two of its pod sets would be named %s", part->name);

    char *error = job_view_check_topology(view);
    return !error && view->adapter->check ? view->adapter->check(view) : error;
}

struct progress job_view_progress(const struct job_view *view, const struct part *part)
{
    return view->adapter->progress ? view->adapter->progress(part, view->status)
                                   : (struct progress){.ready = true};
}

cJSON *add_pod_set(cJSON *pod_sets, const char *name, int64_t count, const cJSON *metadata,
                   const cJSON *spec)
{
    cJSON *pod_set = json_append_object(pod_sets, name);

    cJSON_AddNumberToObject(pod_set, "count", (double)count);

    cJSON *template = cJSON_AddObjectToObject(pod_set, "template");
    for (const char *const *map = STRINGS("labels", "annotations"); *map; map++)
        if (json_get(metadata, *map))
            json_copy_member(json_ensure_object(template, "metadata"), metadata, *map);
    cJSON_AddItemToObject(template, "spec",
                          cJSON_IsObject(spec) ? cJSON_Duplicate(spec, true)
                                               : cJSON_CreateObject());
    return pod_set;
}

cJSON *job_view_pod_sets(const struct job_view *view)
{
    cJSON *pod_sets = cJSON_CreateArray();

    VEC_FOR_EACH (part, &view->parts) {
        cJSON *pod_set =
            add_pod_set(pod_sets, part->name, part_pods(part), json_get(part->template, "metadata"),
                        json_get(part->template, "spec"));
        struct rank_labels ranks = part->ranks;

        if (!ranks.subgroups)
            ranks.subgroups = part->replicas;
        pod_set_add_topology_request(pod_set, json_at(part->template, "metadata.annotations"),
                                     ranks);
        if (view->adapter->complete_pod)
            view->adapter->complete_pod(view, part, json_at(pod_set, "template.spec"));
    }
    return pod_sets;
}
