/* Writes trees as indented JSON or YAML that is safe on a terminal. */
#ifndef COHORTD_CLI_EMIT_H
#define COHORTD_CLI_EMIT_H

#include "../options.h"
#include "cohortd/buf.h"
#include "cohortd/json.h"

/* Both start where `out` ends, and indent later lines by `indent`. Only YAML ends its last line. */
void emit_json(struct buf *out, const cJSON *value, int indent);
void emit_yaml(struct buf *out, const cJSON *value, int indent);

/* Writes a whole document, and deletes it. */
void emit_document(struct buf *out, cJSON *document, enum output_format format);

#endif
