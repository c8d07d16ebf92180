#ifndef COHORTD_SERVE_ADMISSION_REVIEW_H
#define COHORTD_SERVE_ADMISSION_REVIEW_H

#include "cohortd/server.h"

/* Answers an AdmissionReview, from the store that is its context. */
void answer_admission_review(void *store, struct span body, struct http_reply *reply);

#endif
