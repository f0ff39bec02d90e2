#include "radio.h"

#include "../bytes.h"
#include "fixed.h"

#define LONGEST_POLL_MS 3600000
#define START_MS 60 /* from handing over a message to the start of its preamble */

static bool is_post(const ep_radio *radio) {
    return radio->settings.transport && !radio->receives;
}

static bool is_lorawan(const ep_radio *radio) {
    return radio->settings.transport == EP_TRANSPORT_WIO_E5;
}

static uint32_t message_airtime_ms(const ep_radio *radio) {
    return ep_airtime_ms(radio->settings.spreading, radio->settings.bandwidth,
                         is_lorawan(radio) ? EP_LORAWAN_BYTES : EP_UPLINK_BYTES);
}

/* The limits keep every product of two settings within 31 bits. */
static bool settings_are_valid(const ep_radio *radio) {
    const ep_radio_settings *s = &radio->settings;
    return s->transport <= (radio->receives ? EP_TRANSPORT_SX1262 : EP_TRANSPORT_WIO_E5) &&
           s->spreading >= 7 && s->spreading <= 12 && s->bandwidth <= 2 && s->power_dbm <= 22 &&
           s->tcxo <= 8 && s->sub_band <= 8 && !s->band[sizeof s->band - 1] && s->cost &&
           s->burst_ms <= ep_divide(INT32_MAX, s->cost) && s->bout_gap_s <= 86400 &&
           s->summary_s <= 86400 && s->health_s >= EP_HEALTH_STEP_S && s->health_s <= 86400 &&
           message_airtime_ms(radio) <= ep_at_most(s->dwell_ms, s->burst_ms);
}

int ep_radio_open(ep_radio *radio, const ep_hal *hal, const ep_settings *settings) {
    ep_copy_bytes(&radio->settings, settings->radio, sizeof radio->settings);
    radio->receives = settings->role == EP_ROLE_RECEIVER;
    if (!radio->settings.transport)
        return EP_OK;
    if (!settings_are_valid(radio)) {
        radio->settings.transport = EP_TRANSPORT_NONE;
        return EP_ERROR_INVALID;
    }
    ep_queue_open(&radio->queue, hal);
    ep_budget_open(&radio->budget, &radio->settings, &radio->queue);
    hal->entropy(hal->context, (uint8_t *)&radio->random, sizeof radio->random);
    radio->bouts.settings = &radio->settings;
    radio->bouts.queue = &radio->queue;
    ep_notices_open(&radio->notices, &radio->settings, &radio->queue);
    if (is_lorawan(radio)) {
        radio->as.wio.hal = hal;
        radio->as.wio.settings = &radio->settings;
    } else if (radio->receives) {
        radio->as.receiver.budget = &radio->budget;
        ep_sx1262_open(&radio->as.receiver.chip, hal, &radio->settings);
    } else {
        radio->as.p2p.queue = &radio->queue;
        ep_sx1262_open(&radio->as.p2p.chip, hal, &radio->settings);
    }
    return EP_OK;
}

/* A random wait of less than 2^bits ms, so that posts whose frames collided retry apart. */
static uint32_t jitter_ms(ep_radio *radio, uint32_t bits) {
    radio->random = radio->random * 1664525u + 1013904223u;
    return radio->random >> (32 - bits);
}

/* Put the next urgent or routine message in `radio->batch`. Returns the uptime when it may go. */
static int64_t choose(ep_radio *radio, bool urgent) {
    int64_t from_ms = urgent ? radio->urgent.from_ms : radio->routine.from_ms;
    if (from_ms > radio->now_ms)
        return from_ms;
    int64_t notice_ms = urgent ? EP_NEVER : ep_notices_due_ms(&radio->notices);
    if (notice_ms <= radio->now_ms) {
        ep_notices_choose(&radio->notices, radio->now_ms, &radio->batch);
        return radio->now_ms;
    }
    uint32_t wait_ms = ep_bouts_next(&radio->bouts, urgent, radio->now_ms, &radio->batch);
    return ep_earlier(wait_ms == UINT32_MAX ? EP_NEVER : radio->now_ms + wait_ms, notice_ms);
}

static bool is_notice(const ep_batch *batch) {
    return batch->kind >= EP_KIND_HEALTH;
}

static void send(ep_radio *radio, bool urgent) {
    uint8_t message[EP_PAYLOAD_BYTES];
    int64_t arrival_ms = radio->now_ms + START_MS + message_airtime_ms(radio);
    radio->sending = true;
    radio->sending_urgent = urgent;
    if (is_notice(&radio->batch)) {
        ep_notices_write(&radio->notices, &radio->batch, message);
    } else {
        ep_bouts_sending(&radio->bouts, &radio->batch);
        ep_message_batch(message, &radio->queue, &radio->batch,
                         ep_queue_clock(&radio->queue, arrival_ms));
    }
    if (is_lorawan(radio))
        ep_wio_send(&radio->as.wio, message, radio->batch.kind == EP_KIND_HEALTH, radio->now_ms);
    else
        ep_p2p_send(&radio->as.p2p, message, radio->batch.first, radio->now_ms);
}

/* Start an attempt if something is due and the budget allows. If not, note when to look again. */
static void look(ep_radio *radio) {
    radio->look_ms = EP_NEVER;
    for (int urgent = 1; urgent >= 0; urgent--) {
        int64_t from_ms = choose(radio, urgent);
        if (from_ms <= radio->now_ms) {
            uint32_t airtime_ms = is_lorawan(radio)
                                      ? ep_wio_airtime_ms(&radio->as.wio, urgent, radio->now_ms)
                                      : message_airtime_ms(radio);
            from_ms = ep_budget_ready_ms(&radio->budget, airtime_ms, urgent);
            if (from_ms <= radio->now_ms) {
                ep_budget_spend(&radio->budget, airtime_ms, radio->now_ms);
                send(radio, urgent);
                return;
            }
        }
        radio->look_ms = ep_earlier(radio->look_ms, from_ms);
    }
}

/* LoRaWAN has no acknowledgements, so an alarm goes out twice. */
static bool wants_repeat(const ep_radio *radio) {
    return is_lorawan(radio) && radio->sending_urgent && radio->batch.opens &&
           radio->repeated != radio->batch.first + 1;
}

/* An urgent message is tried about seven times in its first minute. The others back off from 4 s
 * to between 9 and 17 minutes, which is what an outage costs in battery and airtime. */
static void finish(ep_radio *radio, enum ep_attempt result) {
    int64_t now_ms = radio->look_ms = radio->now_ms;
    radio->sending = false;
    if (result == EP_ATTEMPT_FAILED) {
        radio->notices.model_held |= radio->batch.kind == EP_KIND_RUNNING;
        uint32_t bits = 12 + ep_at_most(radio->routine.failures++, 7);
        radio->routine.from_ms = now_ms + (1u << bits) + jitter_ms(radio, bits);
        if (radio->sending_urgent)
            radio->urgent.from_ms =
                now_ms + 1500 * ep_at_most(++radio->urgent.failures, 10) + jitter_ms(radio, 12);
        return;
    }
    radio->routine.from_ms = now_ms + 500 + jitter_ms(radio, 11);
    radio->urgent.from_ms = now_ms + 200;
    if (result == EP_ATTEMPT_PREPARED)
        return;
    radio->routine.failures = radio->urgent.failures = 0;
    if (wants_repeat(radio)) {
        radio->repeated = radio->batch.first + 1;
        radio->routine.from_ms = radio->urgent.from_ms = now_ms + 2000 + jitter_ms(radio, 13);
        return;
    }
    if (!is_notice(&radio->batch))
        ep_bouts_delivered(&radio->bouts, &radio->batch, now_ms);
    ep_notices_delivered(&radio->notices, radio->batch.kind, now_ms, jitter_ms(radio, 16));
}

/* Returns the uptime at which to poll again. */
static int64_t poll_post(ep_radio *radio) {
    bool lorawan = is_lorawan(radio);
    enum ep_attempt result = lorawan ? ep_wio_poll(&radio->as.wio, radio->now_ms)
                                     : ep_p2p_poll(&radio->as.p2p, radio->now_ms);
    if (result != EP_ATTEMPT_BUSY)
        finish(radio, result);
    bool idle = !radio->sending && (lorawan || ep_sx1262_idle(&radio->as.p2p.chip));
    if (idle && radio->now_ms >= radio->look_ms)
        look(radio);
    return ep_earlier(lorawan ? radio->as.wio.due_ms : radio->as.p2p.chip.due_ms,
                      idle && !radio->sending ? radio->look_ms : EP_NEVER);
}

uint32_t ep_radio_poll(ep_radio *radio, int64_t uptime_ms) {
    int64_t due_ms = EP_NEVER;
    radio->now_ms = uptime_ms;
    if (is_post(radio))
        due_ms = poll_post(radio);
    else if (radio->settings.transport)
        due_ms = ep_receiver_poll(&radio->as.receiver, uptime_ms);
    due_ms = ep_earlier(due_ms, uptime_ms + LONGEST_POLL_MS);
    return due_ms > uptime_ms ? (uint32_t)(due_ms - uptime_ms) : 1;
}

void ep_radio_detection(ep_radio *radio, const ep_detection *detection) {
    if (!is_post(radio))
        return;
    uint32_t wait_ms = ep_bouts_call(&radio->bouts, detection);
    radio->look_ms = ep_earlier(radio->look_ms, detection->start_ms + wait_ms);
    if (!wait_ms) {
        radio->urgent.from_ms = 0;
        radio->urgent.failures = 0;
    }
}

void ep_radio_outcome(ep_radio *radio, const ep_outcome *outcome) {
    if (!is_post(radio))
        return;
    ep_bouts_outcome(&radio->bouts, outcome);
    radio->look_ms = 0;
}

void ep_radio_health(ep_radio *radio, const ep_health *health) {
    if (!is_post(radio))
        return;
    int64_t before_ms = ep_notices_due_ms(&radio->notices);
    ep_notices_update(&radio->notices, health, radio->now_ms);
    if (ep_notices_due_ms(&radio->notices) != before_ms)
        radio->look_ms = 0;
}

bool ep_radio_faulty(const ep_radio *radio) {
    const ep_sx1262 *chip = radio->receives ? &radio->as.receiver.chip : &radio->as.p2p.chip;
    return radio->queue.faulty || (is_lorawan(radio) ? radio->as.wio.faulty : chip->faulty);
}

uint32_t ep_radio_utc_s(const ep_radio *radio) {
    const ep_time_reading *time = is_lorawan(radio) ? &radio->as.wio.time : &radio->as.p2p.time;
    if (!is_post(radio) || !time->utc_s)
        return 0;
    return time->utc_s + ep_divide((uint32_t)((radio->now_ms - time->uptime_ms) >> 3), 125);
}

void ep_radio_from_host(ep_radio *radio, const uint8_t *data, size_t bytes) {
    if (radio->settings.transport && radio->receives)
        ep_receiver_reply(&radio->as.receiver, data, bytes);
}

size_t ep_radio_to_host(ep_radio *radio, uint8_t out[2 + EP_FRAME_BYTES]) {
    return radio->receives ? ep_receiver_take(&radio->as.receiver, out) : 0;
}
