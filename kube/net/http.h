/* Runs libcurl transfers on a libuv loop, over one pool of kept-alive connections. */
#ifndef COHORTD_KUBE_HTTP_H
#define COHORTD_KUBE_HTTP_H

#include <curl/curl.h>

#include "cohortd/net.h"

struct http;

/* `done` gets a transfer that has ended and is out of the pool already. */
struct http *http_create(struct loop *loop, void (*done)(CURL *easy, CURLcode result));

/* No transfer may be left. */
void http_free(struct http *http);

/* While input keeps coming, it is left to gather for `pause` milliseconds at a time. Waking up to
 * cold caches costs more than the work that a message brings. */
void http_set_pause(struct http *http, int64_t pause);

void http_add(struct http *http, CURL *easy);

/* For a write callback. If the loop has been held for long enough, this returns true, the callback
 * must pause the transfer, and it goes on in a later turn. */
bool http_must_yield(struct http *http, CURL *easy);

/* Not from within one of libcurl's callbacks. */
void http_remove(struct http *http, CURL *easy);

#endif
