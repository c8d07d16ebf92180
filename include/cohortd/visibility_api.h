/* The names of the aggregated APIs, for the controller that serves them and the plugin that asks.
 */
#ifndef COHORTD_VISIBILITY_API_H
#define COHORTD_VISIBILITY_API_H

#define VISIBILITY_GROUP "visibility.kueue.x-k8s.io"

/* Ours, with the routes [namespaces/NS/]answers/QUESTION. See docs/visibility.md. */
#define ANSWERS_GROUP "visibility.cohortd.io"
#define ANSWERS_VERSION "v1alpha1"

#endif
