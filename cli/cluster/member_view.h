/* What may be said of a Cohort or a ClusterQueue, given how much of the cluster could be read. */
#ifndef COHORTD_CLI_MEMBER_VIEW_H
#define COHORTD_CLI_MEMBER_VIEW_H

#include "cluster.h"
#include "cohortd/views.h"

#define NOT_KNOWN INT64_C(-1)

enum view_source {
    SOURCE_COMPUTED, /* Worked out here, from all that it depends on. */
    SOURCE_STATUS,   /* As the controller last wrote it. */
    SOURCE_PARTIAL,  /* Neither. Its use and its counts are only those that could be seen. */
};

struct flavor_resource_view {
    struct flavor_resource fr;
    int64_t figures[FIGURE_COUNT];
    bool breaks_limit;
};

/* Any number in it may be NOT_KNOWN. */
struct member_view {
    enum view_source source;
    bool is_stale; /* The status was written for an older spec. */
    atom state;
    atom reason, message; /* The worst thing to be said of it, or NULL. */
    int64_t tallies[TALLY_COUNT];
    VEC(struct flavor_resource_view) frs;
    cJSON *budget; /* As status.budget has it; or NULL if there is none, or it is not known. */
};

struct member_view member_view(const struct cluster *cluster, const struct member *member);
void member_view_destroy(struct member_view *view);

#endif
