#include "cohortd/net.h"
#include "cohortd/version.h"
#include "daemon.h"

#define EXIT_USAGE 2

int main(int argc, char **argv)
{
    struct config config;
    char *error = config_parse(&config, argc, argv);

    if (error) {
        fprintf(stderr, "cohortd: %s. See cohortd --help.\n", error);
        free(error);
        return EXIT_USAGE;
    }
    if (config.help) {
        puts("Usage: cohortd [FLAG]...\n\nA Kubernetes controller for Kueue-style quotas.\n");
        flags_print_help(config_flags, stdout);
        return EXIT_SUCCESS;
    }
    if (config.version) {
        puts("cohortd " COHORTD_VERSION);
        return EXIT_SUCCESS;
    }

    struct kube_config *kubeconfig = NULL;
    struct settings settings = {0};
    log_configure(config.log_level, config.log_format);
    net_init();
    error = settings_load(&settings, &config, argc, argv);
    if (!error)
        error = kube_config_load(config.kubeconfig, config.context, &kubeconfig);
    if (error)
        LOG_ERROR("cannot start", "error", error);

    int status = error ? EXIT_FAILURE : daemon_run(&config, &settings, kubeconfig);
    settings_destroy(&settings);
    free(error);
    return status;
}
