#include "cohortd/atom.h"

#define FEWEST_BUCKETS 256
#define ATOMS_PER_BUCKET 2

/* Not in a map: uthash's handle is larger than most names, and each pod and Workload has some. */
struct interned {
    struct interned *next; /* In its bucket. */
    uint32_t hash, refs;
    char text[];
};

static struct {
    struct interned **buckets;
    size_t size; /* A power of two, or 0 while it is empty. */
    size_t count;
} table;

static struct interned *interned_of(atom text)
{
    return CONTAINER_OF(text, struct interned, text);
}

static struct interned **bucket_of(uint32_t hash)
{
    return &table.buckets[hash & (table.size - 1)];
}

static void insert(struct interned *interned)
{
    interned->next = *bucket_of(interned->hash);
    *bucket_of(interned->hash) = interned;
}

static void grow(void)
{
    struct interned **old = table.buckets;
    size_t old_size = table.size;

    table.size = MAX(FEWEST_BUCKETS, 2 * old_size);
    table.buckets = xcalloc(table.size, sizeof(struct interned *));
    for (size_t i = 0; i < old_size; i++) {
        for (struct interned *interned = old[i], *next; interned; interned = next) {
            next = interned->next;
            insert(interned);
        }
    }
    free(old);
}

static void discard(struct interned *interned)
{
    struct interned **link = bucket_of(interned->hash);

    while (*link != interned)
        link = &(*link)->next;
    *link = interned->next;
    free(interned);
    if (--table.count == 0) {
        free(table.buckets);
        memset(&table, 0, sizeof table);
    }
}

static struct interned *look_up(const char *text, uint32_t hash)
{
    struct interned *interned = table.size ? *bucket_of(hash) : NULL;

    while (interned && (interned->hash != hash || strcmp(interned->text, text) != 0))
        interned = interned->next;
    return interned;
}

atom atom_intern(const char *text)
{
    if (!text)
        return NULL;

    size_t size = strlen(text);
    uint32_t hash = hash_key(text, size);
    struct interned *interned = look_up(text, hash);

    if (!interned) {
        if (table.count++ == ATOMS_PER_BUCKET * table.size)
            grow();
        interned = xmalloc(sizeof *interned + size + 1);
        *interned = (struct interned){.hash = hash};
        memcpy(interned->text, text, size + 1);
        insert(interned);
    }
    interned->refs++;
    return interned->text;
}

atom atom_find(const char *text)
{
    struct interned *interned = text ? look_up(text, hash_key(text, strlen(text))) : NULL;
    return interned ? interned->text : NULL;
}

atom atom_ref(atom text)
{
    if (text)
        interned_of(text)->refs++;
    return text;
}

void atom_unref(atom text)
{
    if (text && --interned_of(text)->refs == 0)
        discard(interned_of(text));
}

void atom_assign(atom *place, atom text)
{
    atom old = *place;

    *place = atom_ref(text);
    atom_unref(old);
}

size_t atom_count(void)
{
    return table.count;
}

bool atoms_contain(const atom_vec *atoms, const char *text)
{
    VEC_FOR_EACH (item, atoms)
        if (string_equal(*item, text))
            return true;
    return false;
}

void atoms_free(atom_vec *atoms)
{
    VEC_FOR_EACH (item, atoms)
        atom_unref(*item);
    vec_free(atoms);
}

struct key key_ref(struct key key)
{
    return (struct key){atom_ref(key.namespace), atom_ref(key.name)};
}

void key_unref(struct key key)
{
    atom_unref(key.namespace);
    atom_unref(key.name);
}

int key_compare(struct key a, struct key b)
{
    if (a.namespace != b.namespace)
        return strcmp(or_empty(a.namespace), or_empty(b.namespace));
    return strcmp(a.name, b.name);
}
