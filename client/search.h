/*
 * The search for the active one of several brokers. It pings all of their addresses at once, so a silent
 * broker delays nobody, and it goes on until it is freed.
 */
#pragma once

#include "client/link.h"

typedef struct Search Search;

typedef struct {
    /*
     * An active broker has answered on this link with this frame. The callback owns the link, and must give
     * it a listener of its own or return false. It may free the search only if it returns true.
     */
    bool (*found)(void *data, Link *link, const ReplyFrame *frame);
    /* A broker has answered that it is not active. */
    void (*turned_away)(void *data, const ReplyFrame *frame);
    /* An attempt has failed, and will be repeated. */
    void (*failed)(void *data, const char *address, LinkLoss loss);
    void *data;
} SearchListener;

/* `credentials` must outlive the search. `identity` is the client's number in its frames. */
Search *search_new(void *context, const Credentials *credentials, int64_t identity,
                   const SearchListener *listener);
void search_free(Search *search);
/* Includes an address, unless the search has it already. NULL stands for the home's own broker. */
void search_add(Search *search, const char *address);
