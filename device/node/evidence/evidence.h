/* Evidence: the audio of each detection, with the seconds before it, kept in the board's flash.
 *
 * A call is reported some seconds after it began, so the latest audio waits in RAM, compressed
 * (history.c). Clips are cut from there (keeping.c) and put in flash (shelf.c), from where the host
 * fetches them (fetching.c). On a board with no room for clips, every function does nothing. */
#ifndef EP_EVIDENCE_H
#define EP_EVIDENCE_H

#include "../node.h"
#include "../protocol.h"
#include "adpcm.h"
#include "shelf.h"

#define EP_RECENT_CALLS 16

/* A position counts kept samples from boot, and wraps. Every block starts at a multiple of
 * EP_ADPCM_SAMPLES. */
typedef struct {
    ep_adpcm_block *blocks;
    uint32_t capacity;
    uint32_t next;      /* the index in `blocks` of the one that is being gathered */
    uint32_t position;  /* where that block starts */
    uint32_t unbroken;  /* how many blocks before it follow one another without a break */
    uint32_t stream_at; /* the kernel's sample that the next kept sample stands for */
    uint32_t gathered;
    int32_t samples[EP_ADPCM_SAMPLES];
} ep_history;

typedef struct {
    ep_detection detection;
    uint32_t start, length;
    uint32_t earliest; /* where the unbroken audio before it began */
    uint32_t until;    /* where its clip ends */
    uint8_t group;
    bool wanted; /* no clip holds it yet */
} ep_recent_call;

typedef struct {
    ep_shelf shelf;
    ep_history history;
    ep_recent_call calls[EP_RECENT_CALLS];
    uint32_t call_count;

    bool writing;
    ep_recent_call subject; /* the call whose clip is being written */
    uint32_t from, written; /* where that clip starts, and how many of its blocks are in flash */
    ep_clip_head head;

    int64_t background_ms; /* when the next background clip is due */
    int64_t called_ms;     /* when the latest call was reported */
    int64_t scored_ms;     /* when the model last gave scores */
    int64_t polled_ms;     /* when ep_evidence_work was last called */

    uint32_t read_offset, read_bytes; /* what the host is still to be sent */
    uint32_t wipe_token;
} ep_evidence;

#define EP_LISTED_CALLS 8

/* A clip's second page. Each call's `name` is the offset in `names` of its class's name. */
typedef struct {
    struct {
        int32_t start;
        uint32_t length;
        uint16_t score_q16, name;
    } calls[EP_LISTED_CALLS];
    uint32_t count;
    char names[EP_PAGE_BYTES - 12 * EP_LISTED_CALLS - 4];
} ep_call_page;

static inline bool ep_precedes(uint32_t position, uint32_t other) {
    return (int32_t)(position - other) < 0;
}

/* history.c */
void ep_history_append(ep_history *history, const int32_t *samples, uint32_t count);
/* Finish the block that is being gathered, since the next audio will not follow on from it. */
void ep_history_break(ep_history *history);
/* The position of the oldest block that is, or will be, still held. */
uint32_t ep_history_oldest(const ep_history *history);
/* The block that starts at a position from the oldest on, or NULL if it is not finished yet. */
const ep_adpcm_block *ep_history_block(const ep_history *history, uint32_t position);

/* keeping.c */
/* Lay the evidence out in 8-byte aligned `memory`, if there is enough of it. */
void ep_evidence_open(ep_node *node, void *memory, size_t bytes);
/* Take in the output of so many `stages`. `at` is its time in the kernel's samples. */
void ep_evidence_tap(ep_node *node, uint32_t stages, const int32_t *values, uint32_t count,
                     int64_t at);
void ep_evidence_call(ep_node *node, const ep_event *event, const ep_detection *detection);
/* The kernel starts afresh, so no clip may run on past this point. */
void ep_evidence_break(ep_node *node);
/* Do a little of the work on the flash, given that nothing else is due for `idle_ms`. True if there
 * is more that can be done at once. */
bool ep_evidence_work(ep_node *node, uint32_t idle_ms);
void ep_evidence_wipe(ep_node *node);

/* listing.c */
/* List every call that sounds in the clip being written, which ends at `end`, so that training
 * takes none of them for background. One that lies wholly within it needs no clip of its own. */
void ep_list_calls(ep_node *node, ep_call_page *page, uint32_t end);

/* fetching.c */
void ep_fetching_obey(ep_node *node, const ep_command *command);
/* Send some of what the host has asked for. True if more is left. */
bool ep_fetching_send(ep_node *node);

#endif
