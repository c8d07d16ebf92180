/* Says why a gang does not fit. */
#include <inttypes.h>
#include <stdlib.h>

#include "internal.h"

static int prominence(const struct resource *request)
{
    if (strchr(request->name, '/'))
        return 2;
    return strcmp(request->name, "cpu") == 0;
}

const struct resource *pod_set_leading_request(const struct pod_set *pod_set)
{
    const struct resource *leading = NULL;

    VEC_FOR_EACH (request, pod_set_node_requests(pod_set))
        if (request->value && (!leading || prominence(request) > prominence(leading)))
            leading = request;
    return leading;
}

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static void put_pods(struct buf *text, const struct gang_part *part)
{
    const struct resource *request = pod_set_leading_request(part->pod_set);

    buf_printf(text, "%" PRId64 " pod%s", part->count, plural(part->count));
    if (request)
        buf_printf(
            text, " (%s %s)", request->name,
            amount_format(request->name, (wide)amount_clamp(request->value) * part->count).text);
}

static bool has_usable_node(const struct domain_tree *tree)
{
    VEC_FOR_EACH (leaf, &tree->leaves)
        if (leaf->usable_nodes)
            return true;
    return false;
}

static void put_what_is_left_out(struct buf *text, const struct misfit *misfit)
{
    const struct domain_tree *tree = misfit->part->tree;

    if (tree->unlabelled_nodes)
        buf_printf(text, "; the flavor has %u node%s outside Topology %s, for lack of the label %s",
                   tree->unlabelled_nodes, plural(tree->unlabelled_nodes), tree->topology,
                   tree->missing_label);
    if (misfit->ruled_out)
        buf_printf(text, "; its selector, affinity or tolerations rule out %u node%s",
                   misfit->ruled_out, plural(misfit->ruled_out));
    if (!has_usable_node(tree)) {
        buf_puts(text, "; there is no Ready, schedulable node to place it on");
        return;
    }
    VEC_FOR_EACH (request, pod_set_node_requests(misfit->part->pod_set))
        if (request->value && tree_resource(tree, request->name) == NO_RESOURCE)
            buf_printf(text, "; no node has any %s", request->name);
}

char *misfit_describe_need(const struct misfit *misfit)
{
    const struct gang_part *part = misfit->part;
    struct buf text = {0};

    buf_puts(&text, "it needs room for ");
    put_pods(&text, part);
    if (misfit->leader)
        buf_printf(&text, " and for pod set %s", misfit->leader->pod_set->name);
    if (misfit->depth)
        buf_printf(&text, " in one %s of", part->tree->levels.items[misfit->depth - 1]);
    else
        buf_puts(&text, " in");
    buf_printf(&text, " flavor %s", part->tree->flavor_name);
    if (part->pod_set->topology)
        VEC_FOR_EACH (layer, &part->pod_set->topology->layers)
            buf_printf(&text, ", with each %" PRId64 " in one %s", layer->size, layer->level);
    put_what_is_left_out(&text, misfit);
    return buf_take(&text);
}

void misfit_put_best(struct buf *text, const char *best, const char *pods)
{
    if (best)
        buf_printf(text, "; the best is %s, with room for %s", best, pods);
    else
        buf_printf(text, "; there is room for %s", pods);
}

char *misfit_describe(const struct misfit *misfit)
{
    char *need = misfit_describe_need(misfit), *pods = xasprintf("%" PRId64, misfit->pods);
    char *best = misfit->best ? domain_path(misfit->part->tree, misfit->best) : NULL;
    struct buf text = {0};

    buf_puts(&text, need);
    misfit_put_best(&text, best, pods);
    free(need);
    free(pods);
    free(best);
    return buf_take(&text);
}
