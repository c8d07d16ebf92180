/* No untrusted kubeconfig that is accepted names a file, a program or a proxy, or weakens TLS. */
#include "cohortd/kubeconfig.h"
#include "fuzz.h"

static void check_harmless(const struct kube_config *config)
{
    REQUIRE(!config->ca.path && !config->certificate.path && !config->key.path);
    REQUIRE(!config->token.path);
    REQUIRE(!config->exec.present && !config->exec.command && !config->has_auth_provider);
    REQUIRE(!config->proxy && !config->insecure);
    REQUIRE(!config->username && !config->password);
    REQUIRE(strncasecmp(config->server, "https://", strlen("https://")) == 0);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    struct kube_config *config;
    bool refused;
    char *error = kube_config_parse_untrusted((struct span){data, size}, &config, &refused);

    REQUIRE(error ? !config : config && !refused);
    if (config)
        check_harmless(config);
    kube_config_free(config);
    free(error);
    return 0;
}
