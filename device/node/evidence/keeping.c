/* Cutting clips from the history and writing them, a few pages at each poll. */
#include "../bytes.h"
#include "../state.h"
#include "fixed.h"

#define MOST_BLOCKS (EP_CLIP_SECTORS * EP_SECTOR_PAGES - EP_CLIP_FRONT_PAGES)
#define FEWEST_BLOCKS 4
#define PAGES_A_POLL 4
/* A Pico's flash takes at most 3 ms to program a page, and at most 400 ms to erase a sector. */
#define PROGRAM_MS (3 * PAGES_A_POLL)
#define ERASE_MS 400
#define SCORES_STOPPED_MS 1100
#define FIRST_BACKGROUND_MS 600000
#define CALL_FREE_MS 60000

static uint32_t latest(uint32_t position, uint32_t other) {
    return ep_precedes(position, other) ? other : position;
}

static uint32_t blocks_in(uint32_t samples) {
    return ep_divide(samples + EP_ADPCM_SAMPLES - 1, EP_ADPCM_SAMPLES);
}

static uint32_t kept_rate_hz(const ep_node *node) {
    return ep_divide(node->info.rate_hz, node->supplement->clips.step);
}

void ep_evidence_open(ep_node *node, void *memory, size_t bytes) {
    const ep_clip_settings *settings = &node->supplement->clips;
    const size_t shelf_bytes = (node->hal->clip_sectors * EP_SHELF_BYTES_PER_SECTOR + 3) & ~3u;
    const size_t fixed_bytes = sizeof(ep_evidence) + shelf_bytes;
    bytes = bytes < settings->memory_bytes ? bytes : settings->memory_bytes;
    if (!node->hal->clip_sectors || bytes < fixed_bytes)
        return;
    ep_evidence *evidence = node->evidence = memory;
    ep_history *history = &evidence->history;
    const uint32_t blocks = (uint32_t)((bytes - fixed_bytes) / sizeof(ep_adpcm_block));
    uint32_t reserve = 0;
    ep_fill_bytes(evidence, 0, sizeof *evidence);
    node->keeps_clips =
        node->kernel && node->supplement->evidence && blocks >= FEWEST_BLOCKS && kept_rate_hz(node);
    if (node->keeps_clips) {
        history->blocks = (ep_adpcm_block *)((uint8_t *)memory + fixed_bytes);
        history->capacity = blocks;
        reserve = (blocks + EP_CLIP_FRONT_PAGES) / EP_SECTOR_PAGES + 1;
    }
    ep_shelf_open(&evidence->shelf, node->hal, evidence + 1, reserve);
    evidence->background_ms = FIRST_BACKGROUND_MS;
}

void ep_evidence_tap(ep_node *node, uint32_t stages, const int32_t *values, uint32_t count,
                     int64_t at) {
    const ep_clip_settings *settings = &node->supplement->clips;
    if (!node->keeps_clips)
        return;
    if (stages == settings->stages) {
        ep_history_append(&node->evidence->history, values, count);
        node->evidence->history.stream_at = (uint32_t)at + count * settings->step;
    } else if (stages + 1 == node->info.stages) {
        node->evidence->scored_ms = ep_uptime_ms(node);
    }
}

/* Each class has four groups, one for each quarter of the scores above the threshold. */
static uint8_t group_of(const ep_node *node, const ep_detection *detection) {
    const uint32_t threshold = node->status.health.threshold_q16;
    const uint32_t above = detection->score_q16 > threshold ? detection->score_q16 - threshold : 0;
    return (uint8_t)(1 + 4 * (detection->label & 31) + ep_divide(4 * above, 65536 - threshold));
}

void ep_evidence_call(ep_node *node, const ep_event *event, const ep_detection *detection) {
    if (!node->keeps_clips)
        return;
    const ep_clip_settings *settings = &node->supplement->clips;
    ep_evidence *evidence = node->evidence;
    const ep_history *history = &evidence->history;
    const int32_t age =
        ep_clamp((int32_t)(history->stream_at - (uint32_t)event->start), 0, 1 << 30);
    ep_recent_call *call = &evidence->calls[evidence->call_count++ % EP_RECENT_CALLS];
    ep_copy_bytes(&call->detection, detection, sizeof *detection);
    call->start = history->position + history->gathered - ep_divide((uint32_t)age, settings->step);
    call->length = ep_divide(event->length, settings->step);
    call->earliest = history->position - history->unbroken * EP_ADPCM_SAMPLES;
    call->until = call->start + call->length + settings->after;
    call->group = group_of(node, detection);
    call->wanted = true;
    evidence->called_ms = ep_uptime_ms(node);
}

void ep_evidence_break(ep_node *node) {
    if (!node->keeps_clips)
        return;
    ep_evidence *evidence = node->evidence;
    const uint32_t end = evidence->history.position + evidence->history.gathered;
    for (uint32_t i = 0; i < EP_RECENT_CALLS; i++)
        if (ep_precedes(end, evidence->calls[i].until))
            evidence->calls[i].until = end;
    if (ep_precedes(end, evidence->subject.until))
        evidence->subject.until = end;
    ep_history_break(&evidence->history);
}

/* The oldest audio in the history serves as background, since the model has had the longest time to
 * report a call in it. */
static bool choose_background(ep_node *node, ep_recent_call *subject) {
    const ep_clip_settings *settings = &node->supplement->clips;
    ep_evidence *evidence = node->evidence;
    const ep_history *history = &evidence->history;
    const int64_t now_ms = ep_uptime_ms(node);
    if (!settings->background_s || now_ms < evidence->background_ms ||
        now_ms - evidence->called_ms < CALL_FREE_MS || history->unbroken < history->capacity)
        return false;
    const uint32_t held = history->capacity * EP_ADPCM_SAMPLES;
    const uint32_t length = 5 * settings->before / 2;
    evidence->background_ms = now_ms + 1000 * settings->background_s;
    subject->start = subject->earliest = ep_history_oldest(history);
    subject->until = subject->start + (length < held / 2 ? length : held / 2);
    subject->group = EP_BACKGROUND;
    subject->detection.start_ms =
        now_ms - ep_scaled_ratio(held + history->gathered, kept_rate_hz(node), 1);
    return true;
}

static bool choose_subject(ep_node *node, ep_recent_call *subject) {
    ep_evidence *evidence = node->evidence;
    for (uint32_t i = 0; i < EP_RECENT_CALLS; i++) {
        ep_recent_call *call = &evidence->calls[(evidence->call_count + i) % EP_RECENT_CALLS];
        if (call->wanted) {
            call->wanted = false;
            ep_copy_bytes(subject, call, sizeof *call);
            return true;
        }
    }
    return choose_background(node, subject);
}

/* Where the subject's clip starts. Room that its last sector would waste goes to the lead-in. */
static uint32_t clip_start(const ep_node *node) {
    const ep_recent_call *subject = &node->evidence->subject;
    const uint32_t base = ep_history_oldest(&node->evidence->history);
    const uint32_t end = blocks_in(subject->until - base);
    const uint32_t wanted = latest(base, subject->start - node->supplement->clips.before);
    const uint32_t pages = end - ep_divide(wanted - base, EP_ADPCM_SAMPLES) + EP_CLIP_FRONT_PAGES;
    const uint32_t sectors = (pages + EP_SECTOR_PAGES - 1) / EP_SECTOR_PAGES;
    const uint32_t first = end + EP_CLIP_FRONT_PAGES - sectors * EP_SECTOR_PAGES;
    return latest(latest(base, subject->earliest), base + first * EP_ADPCM_SAMPLES);
}

static void begin_clip(ep_node *node) {
    ep_evidence *evidence = node->evidence;
    const ep_recent_call *subject = &evidence->subject;
    const uint32_t time = evidence->shelf.boot_time + (uint32_t)(ep_uptime_ms(node) >> 10);
    const uint32_t oldest = ep_history_oldest(&evidence->history);
    const bool background = subject->group == EP_BACKGROUND;
    const uint32_t end = background ? subject->until : subject->start + subject->length;
    if (!ep_precedes(oldest, end) || !ep_precedes(oldest, subject->until) ||
        !ep_shelf_wants(&evidence->shelf, subject->group, time))
        return;
    ep_fill_bytes(&evidence->head, 0, sizeof evidence->head);
    evidence->head.time = time;
    evidence->head.group = subject->group;
    evidence->from = clip_start(node);
    evidence->written = 0;
    evidence->writing = true;
}

static void describe_clip(const ep_node *node, ep_clip_head *head) {
    const ep_evidence *evidence = node->evidence;
    const int32_t lead = (int32_t)(evidence->subject.start - evidence->from);
    const int64_t lead_ms = ep_scaled_ratio((uint32_t)ep_abs(lead), kept_rate_hz(node), 1);
    head->start_ms = evidence->subject.detection.start_ms - (lead < 0 ? -lead_ms : lead_ms);
    head->clock_ms = ep_uptime_ms(node) - node->utc_ms;
    head->utc_s = node->status.utc_s;
    head->boot = node->link.header.boot;
    head->session = node->link.header.session;
    head->model_id = node->info.model_id;
    head->rate_hz = kept_rate_hz(node);
    ep_copy_bytes(head->post, node->settings->name, sizeof head->post);
}

static void finish_clip(ep_node *node) {
    ep_evidence *evidence = node->evidence;
    ep_clip_head *head = &evidence->head;
    const uint32_t wanted = evidence->subject.until - evidence->from;
    const uint32_t written = evidence->written * EP_ADPCM_SAMPLES;
    ep_call_page page;
    evidence->writing = false;
    head->samples = written < wanted ? written : wanted;
    ep_list_calls(node, &page, evidence->from + head->samples);
    describe_clip(node, head);
    head->content_crc = ep_crc32(head->content_crc, &page, sizeof page);
    const bool holds_subject = ep_precedes(evidence->subject.start, evidence->from + head->samples);
    if (written && holds_subject && ep_shelf_write(&evidence->shelf, head, 1, &page))
        ep_shelf_add(&evidence->shelf, head);
    else
        ep_shelf_abandon(&evidence->shelf, head);
}

/* Returns false if the clip has to wait, for its audio or for an erased sector. */
static bool write_block(ep_node *node) {
    ep_evidence *evidence = node->evidence;
    const uint32_t oldest = ep_history_oldest(&evidence->history);
    if (!evidence->written)
        evidence->from = latest(evidence->from, oldest);
    const uint32_t position = evidence->from + evidence->written * EP_ADPCM_SAMPLES;
    if (ep_precedes(position, oldest) || !ep_precedes(position, evidence->subject.until) ||
        evidence->written == MOST_BLOCKS) {
        finish_clip(node);
        return true;
    }
    const ep_adpcm_block *block = ep_history_block(&evidence->history, position);
    const uint32_t page = EP_CLIP_FRONT_PAGES + evidence->written;
    if (!block || !ep_shelf_write(&evidence->shelf, &evidence->head, page, block))
        return false;
    evidence->head.content_crc = ep_crc32(evidence->head.content_crc, block, sizeof *block);
    evidence->written++;
    return true;
}

/* An erase stops the CPU. A call can be reported only when the model gives scores, so the moment
 * just after it has given some is the one that leaves the most time. */
static bool is_time_to_erase(const ep_node *node, int64_t previous_poll_ms) {
    const ep_evidence *evidence = node->evidence;
    const bool needed_now =
        evidence->shelf.wiping || (evidence->writing && !evidence->shelf.erased);
    return needed_now || evidence->scored_ms >= previous_poll_ms ||
           ep_uptime_ms(node) - evidence->scored_ms > SCORES_STOPPED_MS;
}

bool ep_evidence_work(ep_node *node, uint32_t idle_ms) {
    ep_evidence *evidence = node->evidence;
    if (!evidence)
        return false;
    const int64_t previous_poll_ms = evidence->polled_ms;
    evidence->polled_ms = ep_uptime_ms(node);
    if (idle_ms < PROGRAM_MS)
        return false;
    while (node->keeps_clips && !evidence->writing && choose_subject(node, &evidence->subject))
        begin_clip(node);
    int pages = 0;
    while (evidence->writing && pages < PAGES_A_POLL && write_block(node))
        pages++;
    if (pages)
        return true;
    if (idle_ms < ERASE_MS || !ep_shelf_is_untidy(&evidence->shelf) ||
        !is_time_to_erase(node, previous_poll_ms))
        return false;
    ep_shelf_tidy(&evidence->shelf);
    return true;
}

void ep_evidence_wipe(ep_node *node) {
    ep_evidence *evidence = node->evidence;
    if (evidence->writing)
        ep_shelf_abandon(&evidence->shelf, &evidence->head);
    evidence->writing = false;
    ep_shelf_wipe(&evidence->shelf);
}
