/* What the page can ask for. Most views are a command's own JSON, so the two cannot disagree. */
#ifndef COHORTD_CLI_VIEWS_H
#define COHORTD_CLI_VIEWS_H

#include "../cluster/cluster.h"
#include "cohortd/server.h"

/* Owns all that it has. */
struct view_request {
    const struct page_view *view;
    cJSON *parameters;
    struct buf body;
};

struct page_view {
    const char *name;
    char *(*print)(const struct view_request *request, struct cluster *cluster,
                   struct options *options);
    bool takes_body, is_text;
};

const struct page_view *view_find(const char *name);

struct view_request view_request_make(const struct page_view *view,
                                      const struct server_request *request);
void view_request_destroy(struct view_request *request);

/* On stdout, and only in a child process. */
char *view_print(const struct view_request *request, struct cluster *cluster) MUST_USE;

/* These two only read the store. */
cJSON *find_troubles(const struct cluster *cluster);
cJSON *search_names(const struct store *store, const char *text);

#endif
