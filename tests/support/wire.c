#include "wire.h"

static void put_varint(struct buf *wire, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buf_put_char(wire, (char)(value | 0x80));
    buf_put_char(wire, (char)value);
}

void wire_put_integer(struct buf *wire, unsigned field, uint64_t value)
{
    put_varint(wire, field << 3);
    put_varint(wire, value);
}

void wire_put_bytes(struct buf *wire, unsigned field, struct span bytes)
{
    put_varint(wire, field << 3 | 2);
    put_varint(wire, bytes.size);
    buf_append(wire, bytes.data, bytes.size);
}

void wire_put_message(struct buf *wire, unsigned field, struct buf *message)
{
    wire_put_bytes(wire, field, buf_span(message));
    buf_free(message);
}

struct buf wire_list(struct buf *items)
{
    struct buf answer = {0}, type = {0}, list = {0}, metadata = {0};

    wire_put_bytes(&type, 1, span_of("v1"));
    wire_put_bytes(&metadata, 2, span_of("7"));
    wire_put_message(&list, 1, &metadata);
    buf_append(&list, buf_text(items), items->size);
    buf_free(items);

    buf_append(&answer, "k8s", 4);
    wire_put_message(&answer, 1, &type);
    wire_put_message(&answer, 2, &list);
    wire_put_bytes(&answer, 3, span_of(""));
    return answer;
}
