#include "keyring.h"

#include "cohortd/kubeconfig.h"

/* A certificate waits for one period and is served for one. The third is for an outage. */
#define LIFETIME_IN_PERIODS 3

static char *read_entry(const cJSON *secret, const char *name)
{
    const char *text = json_get_string(json_get(secret, "data"), name);
    return text ? base64_decode(text, NULL) : NULL;
}

void keyring_read(struct keyring *keyring, const cJSON *secret)
{
    keyring_destroy(keyring);
    keyring->current =
        (struct key_pair){read_entry(secret, "tls.crt"), read_entry(secret, "tls.key")};
    keyring->next =
        (struct key_pair){read_entry(secret, "next.crt"), read_entry(secret, "next.key")};
    keyring->previous = read_entry(secret, "previous.crt");
}

void keyring_destroy(struct keyring *keyring)
{
    key_pair_destroy(&keyring->current);
    key_pair_destroy(&keyring->next);
    string_replace(&keyring->previous, NULL);
}

char *keyring_renew(struct keyring *keyring, const char *const *hosts, int64_t now, int64_t period,
                    bool *changed)
{
    bool current_is_sound = key_pair_made(&keyring->current, hosts, now);
    int64_t next_made = key_pair_made(&keyring->next, hosts, now),
            lifetime = LIFETIME_IN_PERIODS * period;

    *changed = !current_is_sound || !next_made || now - next_made >= period;
    if (!*changed)
        return NULL;
    if (next_made) {
        string_replace(&keyring->previous,
                       current_is_sound ? xstrdup(keyring->current.certificate) : NULL);
        key_pair_destroy(&keyring->current);
        keyring->current = keyring->next;
        keyring->next = (struct key_pair){0};
    }

    char *error = next_made || current_is_sound
                      ? NULL
                      : key_pair_generate(hosts, now, lifetime, &keyring->current);
    return error ? error : key_pair_generate(hosts, now, lifetime, &keyring->next);
}

static void add_entry(cJSON *data, const char *name, const char *text)
{
    char *encoded = text ? base64_encode(span_of(text)) : NULL;

    json_add_string(data, name, encoded);
    free(encoded);
}

cJSON *keyring_to_json(const struct keyring *keyring)
{
    cJSON *data = cJSON_CreateObject();

    add_entry(data, "tls.crt", keyring->current.certificate);
    add_entry(data, "tls.key", keyring->current.key);
    add_entry(data, "next.crt", keyring->next.certificate);
    add_entry(data, "next.key", keyring->next.key);
    add_entry(data, "previous.crt", keyring->previous);
    return data;
}

char *keyring_bundle(const struct keyring *keyring)
{
    char *text =
        xasprintf("%s%s%s", or_empty(keyring->previous), or_empty(keyring->current.certificate),
                  or_empty(keyring->next.certificate));
    char *bundle = base64_encode(span_of(text));

    free(text);
    return bundle;
}
