/* The deterrent rule: scare when a chosen class is heard, listen for what came of it, and rest a
 * stimulus that the animals have got used to. It only decides, and node.c drives the pins. */
#ifndef EP_DETERRENT_H
#define EP_DETERRENT_H

#include <stdbool.h>

#include "hal.h"
#include "report.h"
#include "settings.h"

#define EP_MAX_FIRINGS 64 /* the most that the settings may allow in an hour */

enum ep_deterrent_phase { EP_IDLE, EP_FIRING, EP_ECHOING, EP_WATCHING };

typedef struct {
    const ep_deterrent_settings *settings;
    uint32_t phase, stimulus;
    int64_t phase_end_ms;
    bool called, flushed, still_calling;
    uint8_t label; /* the class of the call that is waiting for a decision */
    ep_outcome attempt, held;
    int64_t held_quiet_ms; /* calls held back are counted until then, and reported together */

    uint32_t failures[EP_STIMULI];
    int64_t rest_end_ms[EP_STIMULI];
    uint32_t firings;     /* how many entries of fired_ms lie in the past hour */
    uint32_t next_firing; /* the entry to fill next */
    int64_t fired_ms[EP_MAX_FIRINGS];
    int64_t gap_end_ms;
} ep_deterrent;

/* Set a zeroed rule up at boot. The `firings` of the hour before count as if made just now, so a
 * horn that browns the board out cannot slip past the limits. */
void ep_deterrent_open(ep_deterrent *rule, const ep_deterrent_settings *settings, uint32_t firings,
                       uint32_t stimulus);

void ep_deterrent_hear(ep_deterrent *rule, const ep_detection *detection);

/* Move on to `now_ms`. True if there is an `outcome` to report; then call again.
 * `utc_s` is 0 while the clock is not set. */
bool ep_deterrent_step(ep_deterrent *rule, int64_t now_ms, uint32_t utc_s, ep_outcome *outcome);

/* Whether the microphone would hear the post's own stimulus. */
static inline bool ep_deterrent_is_loud(const ep_deterrent *rule) {
    return rule->phase == EP_FIRING || rule->phase == EP_ECHOING;
}

#endif
