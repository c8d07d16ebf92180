/* Intrusive circular lists. A head needs list_init(); a zeroed link is in no list. */
#ifndef COHORTD_LIST_H
#define COHORTD_LIST_H

#include "cohortd/util.h"

struct list {
    struct list *prev, *next;
};

static inline void list_init(struct list *head)
{
    head->prev = head->next = head;
}

static inline bool list_is_empty(const struct list *head)
{
    return head->next == head;
}

static inline bool list_is_linked(const struct list *link)
{
    return link->next != NULL;
}

/* Does nothing to a link that is in no list. */
static inline void list_remove(struct list *link)
{
    if (list_is_linked(link)) {
        link->prev->next = link->next;
        link->next->prev = link->prev;
        *link = (struct list){0};
    }
}

/* Moves `link` to the end of `head`, out of any list that it is in. */
static inline void list_append(struct list *head, struct list *link)
{
    list_remove(link);
    *link = (struct list){head->prev, head};
    head->prev->next = link;
    head->prev = link;
}

/* Moves all the items of `head` in front of `position`, which is a link or another head. */
static inline void list_splice(struct list *position, struct list *head)
{
    while (!list_is_empty(head))
        list_append(position, head->next);
}

static inline void *list_item(const struct list *head, const struct list *link, size_t offset)
{
    return link == head ? NULL : (char *)link - offset;
}

/* The first item, or NULL. */
#define LIST_FRONT(head, type, member) \
    ((type *)list_item(head, (head)->next, offsetof(type, member)))

/* The item after `item`, or NULL at the end or if `item` is NULL. */
#define LIST_AFTER(head, item, type, member) \
    ((item) ? (type *)list_item(head, (item)->member.next, offsetof(type, member)) : NULL)

/* Declares `item`. The body may remove the current item, and no other. */
#define LIST_FOR_EACH(item, head, type, member)                    \
    for (type *item = LIST_FRONT(head, type, member),              \
              *item##_next = LIST_AFTER(head, item, type, member); \
         item; item = item##_next, item##_next = LIST_AFTER(head, item, type, member))

#endif
