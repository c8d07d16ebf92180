#include "certificate.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "cohortd/buf.h"
#include "cohortd/clock.h"
#include "cohortd/net.h"

#define CLOCK_SLACK (3600 * SECOND)

static bool is_address(const char *host)
{
    struct in6_addr address;
    return inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1;
}

static bool add_extension(X509 *certificate, int id, const char *value)
{
    X509V3_CTX context;

    X509V3_set_ctx(&context, certificate, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, id, value);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

static char *alternative_names(const char *const *hosts)
{
    struct buf names = {0};

    for (; *hosts; hosts++) {
        buf_separate(&names, ",");
        buf_printf(&names, "%s:%s", is_address(*hosts) ? "IP" : "DNS", *hosts);
    }
    return buf_take(&names);
}

static bool fill(X509 *certificate, EVP_PKEY *key, const char *const *hosts, int64_t now,
                 int64_t lifetime)
{
    uint64_t serial = system_random() >> 1;
    char *alternative = alternative_names(hosts);
    char *common = xasprintf("cohortd %016llx", (unsigned long long)serial);
    X509_NAME *name = X509_get_subject_name(certificate);

    bool filled =
        X509_set_version(certificate, X509_VERSION_3) &&
        ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial) &&
        ASN1_TIME_set(X509_getm_notBefore(certificate), (now - CLOCK_SLACK) / SECOND) &&
        ASN1_TIME_set(X509_getm_notAfter(certificate), (now + lifetime + CLOCK_SLACK) / SECOND) &&
        X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (unsigned char *)common, -1, -1, 0) &&
        X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
        add_extension(certificate, NID_subject_alt_name, alternative) &&
        add_extension(certificate, NID_ext_key_usage, "serverAuth") &&
        X509_sign(certificate, key, EVP_sha256());
    free(alternative);
    free(common);
    return filled;
}

/* Empties the buffer. */
static char *take_text(BIO *buffer)
{
    char *data = "";
    long size = BIO_get_mem_data(buffer, &data);
    char *text = xstrndup(data, (size_t)size);

    (void)BIO_reset(buffer);
    return text;
}

char *key_pair_generate(const char *const *hosts, int64_t now, int64_t lifetime,
                        struct key_pair *pair)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    BIO *buffer = BIO_new(BIO_s_mem());
    bool made = key && certificate && buffer && fill(certificate, key, hosts, now, lifetime);

    key_pair_destroy(pair);
    if (made && PEM_write_bio_X509(buffer, certificate))
        pair->certificate = take_text(buffer);
    if (made && PEM_write_bio_PrivateKey(buffer, key, NULL, NULL, 0, NULL, NULL))
        pair->key = take_text(buffer);
    BIO_free(buffer);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return pair->certificate && pair->key ? NULL
                                          : xasprintf("cannot make a certificate for %s", *hosts);
}

void key_pair_destroy(struct key_pair *pair)
{
    free(pair->certificate);
    free(pair->key);
    *pair = (struct key_pair){0};
}

static int64_t time_of(const ASN1_TIME *time)
{
    struct tm fields;
    return ASN1_TIME_to_tm(time, &fields) ? timegm(&fields) * SECOND : 0;
}

static bool is_for(X509 *certificate, const char *const *hosts)
{
    for (; *hosts; hosts++)
        if ((is_address(*hosts) ? X509_check_ip_asc(certificate, *hosts, 0)
                                : X509_check_host(certificate, *hosts, 0, 0, NULL)) != 1)
            return false;
    return true;
}

int64_t key_pair_made(const struct key_pair *pair, const char *const *hosts, int64_t now)
{
    BIO *certificate_text = BIO_new_mem_buf(or_empty(pair->certificate), -1),
        *key_text = BIO_new_mem_buf(or_empty(pair->key), -1);
    X509 *certificate = PEM_read_bio_X509(certificate_text, NULL, NULL, "");
    EVP_PKEY *key = PEM_read_bio_PrivateKey(key_text, NULL, NULL, "");
    bool sound = certificate && key && X509_check_private_key(certificate, key) == 1 &&
                 time_of(X509_get0_notAfter(certificate)) > now && is_for(certificate, hosts);
    int64_t made = sound ? time_of(X509_get0_notBefore(certificate)) + CLOCK_SLACK : 0;

    EVP_PKEY_free(key);
    X509_free(certificate);
    BIO_free(key_text);
    BIO_free(certificate_text);
    ERR_clear_error();
    return made;
}
