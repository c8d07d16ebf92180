#include "merge_patch.h"

void merge_patch(cJSON *target, const cJSON *patch)
{
    for (const cJSON *member = patch ? patch->child : NULL; member; member = member->next) {
        if (cJSON_IsNull(member))
            cJSON_DeleteItemFromObjectCaseSensitive(target, member->string);
        else if (cJSON_IsObject(member))
            merge_patch(json_ensure_object(target, member->string), member);
        else
            json_set(target, member->string, cJSON_Duplicate(member, true));
    }
}
