/* Any text decodes as any kind, and freeing the object leaves nothing behind. */
#include "cohortd/object.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    size_t atoms = atom_count();

    KIND_FOR_EACH (id) {
        const struct kind *kind = kind_of(id);
        struct object *object = object_decode(kind, (struct span){data, size});

        REQUIRE(!object->error || *object->error);
        REQUIRE(kind->namespaced || !object->key.namespace);
        object_free(kind, object);
        REQUIRE(atom_count() == atoms);
    }
    return 0;
}
