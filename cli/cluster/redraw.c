/* --watch. */
#include "../output/terminal.h"
#include "follow.h"

#define REDRAW_DELAY 200
#define RELIST_INTERVAL (5 * SECOND)

struct screen {
    const struct cluster *cluster;
    draw_function *draw;
    struct buf shown;
    bool has_warning;
    char *error;
};

/* Returns false if nobody reads it any more. */
static bool redraw(struct screen *screen)
{
    const struct options *options = screen->cluster->options;
    struct buf frame = {0};

    screen->draw(screen->cluster, &frame);
    if (screen->has_warning || strcmp(buf_text(&frame), buf_text(&screen->shown)) != 0) {
        if (output_is_table(options) && is_terminal(stdout))
            fputs("\033[H\033[2J", stdout);
        else if (screen->shown.size)
            fputs(options->output == OUTPUT_YAML ? "---\n" : "\n", stdout);
        fputs(buf_text(&frame), stdout);
    }
    screen->has_warning = false;
    buf_free(&screen->shown);
    screen->shown = frame;
    return fflush(stdout) == 0;
}

static bool on_news(void *screen_, enum following state, const char *trouble)
{
    struct screen *screen = screen_;

    if (state == FOLLOWING_LOST) {
        tell("Warning: this may be out of date: %s", trouble);
        screen->has_warning = true;
    }
    if (state == FOLLOWING_FAILED)
        screen->error = xstrdup(trouble);
    return state == FOLLOWING_CURRENT ? redraw(screen) : !screen->error;
}

char *cluster_follow(struct cluster *cluster, draw_function *draw)
{
    struct screen screen = {cluster, .draw = draw};

    cluster_keep_current(cluster,
                         &(struct follow_options){REDRAW_DELAY, RELIST_INTERVAL, on_news, &screen});
    buf_free(&screen.shown);
    return screen.error;
}
