#include <ctype.h>
#include <openssl/evp.h>

#include "cohortd/kubeconfig.h"

char *base64_decode(const char *text, size_t *size)
{
    struct buf packed = {0};

    for (; *text; text++)
        buf_append(&packed, text, !isspace((unsigned char)*text));

    const char *digits = buf_text(&packed);
    char *bytes = xmalloc(packed.size + 1);
    int decoded =
        EVP_DecodeBlock((unsigned char *)bytes, (const unsigned char *)digits, (int)packed.size);

    if (decoded > 0)
        decoded -= ends_with(digits, "=") + ends_with(digits, "==");
    buf_free(&packed);
    if (decoded < 0) {
        free(bytes);
        return NULL;
    }
    bytes[decoded] = '\0';
    if (size)
        *size = (size_t)decoded;
    return bytes;
}

char *base64_encode(struct span bytes)
{
    char *text = xmalloc((bytes.size + 2) / 3 * 4 + 1);

    EVP_EncodeBlock((unsigned char *)text, (const unsigned char *)bytes.data, (int)bytes.size);
    return text;
}
