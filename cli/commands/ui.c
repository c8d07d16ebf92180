/* `ui`: a dashboard on loopback, with the user's own credentials. */
#include "../cluster/follow.h"
#include "../command.h"
#include "../output/terminal.h"
#include "../ui/browser.h"
#include "../ui/site.h"

#define NEWS_DELAY 50
#define RELIST_INTERVAL (2 * SECOND)

static bool is_port(const char *text)
{
    return !text[strspn(text, "0123456789")] && strlen(text) <= 5 &&
           strtol(text, NULL, 10) <= UINT16_MAX;
}

static char *run(const struct options *options, struct cluster *cluster)
{
    struct site *site = NULL;

    if (options->port && !is_port(options->port))
        return xstrdup("--port must be a number from 0 to 65535");

    /* A port that is taken is reported before a large cluster is read. */
    char *error = site_start(cluster, options->port, &site);
    if (!error)
        error = cluster_load_quotas(cluster);
    if (error) {
        site_free(site);
        return error;
    }

    char *address = site_address(site);
    print_line("%s", address);
    fflush(stdout);
    tell(
        "The dashboard is at this address until you press Ctrl-C. Anyone who has the whole address "
        "can see what you can.");

    struct browser *browser = options->no_open ? NULL : browser_open(cluster->loop, address);
    cluster_keep_current(cluster,
                         &(struct follow_options){NEWS_DELAY, RELIST_INTERVAL, site_notify, site});
    browser_forget(browser);
    site_free(site);
    free(address);
    return NULL;
}

const struct command ui_command = {
    .name = "ui",
    .summary = "A live dashboard in your browser, with your own credentials",
    .flags = FLAGS_CLUSTER | FLAGS_NAMESPACE | FLAGS_LEDGER | FLAGS_SCHEDULER | FLAGS_UI,
    .run = run,
};
