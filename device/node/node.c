/* Booting, keeping time, and acting on detections. */
#include "bytes.h"
#include "fixed.h"
#include "state.h"

#define TICKS_MASK 0x3fffffffu
#define LONGEST_SLEEP_MS 1000
#define BUSY_SLEEP_MS 2
#define LAST_WORDS_MS 600000 /* how long the radio gets to report an empty battery */

static const ep_settings defaults = {.heartbeat_s = 60, .alarm_ms = 5000, .alarm_on = 0xffffffff};

size_t ep_node_bytes(const void *image, size_t image_bytes) {
    ep_info info;
    return EP_NODE_BYTES + (ep_inspect(image, image_bytes, &info) ? 0 : info.memory_bytes);
}

void ep_node_remember(ep_node *node) {
    if (!ep_journal_save(&node->journal, node->hal))
        node->status.health.faults |= EP_FAULT_FLASH;
}

static void load_settings(ep_node *node, const ep_node_setup *setup) {
    node->settings = ep_settings_check(setup->settings, setup->settings_bytes);
    if (node->settings)
        node->supplement = ep_supplement_check(setup->settings, setup->settings_bytes);
    if (!node->supplement) {
        node->settings = &defaults;
        node->supplement = ep_supplement_check(NULL, 0);
        if (setup->settings_bytes)
            node->status.health.faults |= EP_FAULT_SETTINGS;
    }
    node->status.role = node->settings->role;
    node->status.self_test_expected = node->settings->self_test;
    node->status.health.interval_s = node->settings->heartbeat_s;
}

static void load_model(ep_node *node, const ep_node_setup *setup, size_t room) {
    ep_status *status = &node->status;
    status->model_error = ep_inspect(setup->image, setup->image_bytes, &node->info);
    if (!status->model_error && node->info.memory_bytes > room)
        status->model_error = EP_ERROR_MEMORY;
    if (status->model_error) {
        status->health.faults |= EP_FAULT_MODEL;
        return;
    }
    node->image = setup->image;
    status->health.model_id = node->info.model_id;
    status->rate_hz = node->info.rate_hz;
    status->self_test = ep_self_test(node);
    if (status->self_test_expected && status->self_test != status->self_test_expected)
        status->health.faults |= EP_FAULT_SELF_TEST;
}

static void count_boot(ep_node *node) {
    ep_journal_entry *entry = &node->journal.entry;
    const uint32_t export_id = node->info.model_id ^ node->settings->crc;
    ep_journal_load(&node->journal, node->hal);
    if (entry->export_id != export_id)
        entry->threshold_q16 = 0;
    entry->export_id = export_id;
    node->link.header.boot = ++entry->boot;
    ep_node_remember(node);
}

int ep_node_open(ep_node **opened, void *memory, size_t memory_bytes, const ep_hal *hal,
                 const ep_node_setup *setup) {
    if ((uintptr_t)memory & 7)
        return EP_ERROR_ALIGNMENT;
    if (memory_bytes < EP_NODE_BYTES)
        return EP_ERROR_MEMORY;
    ep_node *node = *opened = memory;
    ep_header *header = &node->link.header;
    ep_fill_bytes(node, 0, sizeof *node);
    node->hal = node->link.hal = hal;
    header->version = EP_PROTOCOL_VERSION;
    ep_copy_bytes(header->board_id, hal->board_id, sizeof header->board_id);
    hal->entropy(hal->context, (uint8_t *)&header->session, sizeof header->session);
    node->status.health.microphone = EP_MICROPHONE_UNKNOWN;

    load_settings(node, setup);
    uint8_t *spare = (uint8_t *)memory + EP_NODE_BYTES;
    const size_t spare_bytes = memory_bytes - EP_NODE_BYTES;
    node->kernel_memory = setup->kernel_memory ? setup->kernel_memory : spare;
    if (node->settings->role == EP_ROLE_POST)
        load_model(node, setup, setup->kernel_memory ? setup->kernel_memory_bytes : spare_bytes);
    const size_t used = node->kernel && !setup->kernel_memory ? node->info.memory_bytes : 0;
    ep_evidence_open(node, spare + used, spare_bytes - used);
    if (node->kernel)
        ep_hearing_open(node, false);
    count_boot(node);
    ep_hearing_apply_threshold(node);
    ep_deterrent_open(&node->deterrent, &node->settings->deterrent, node->journal.entry.firings,
                      node->journal.entry.stimulus);
    if (ep_radio_open(&node->radio, hal, node->settings))
        node->status.health.faults |= EP_FAULT_SETTINGS;
    return EP_OK;
}

uint32_t ep_node_rate_hz(const ep_node *node) {
    return node->status.rate_hz;
}

int ep_node_activity(const ep_node *node) {
    return (int)node->activity;
}

void ep_node_detect(ep_node *node, const ep_detection *detection) {
    if (node->status.health.faults & EP_FAULT_SELF_TEST)
        return;
    node->alarm_called |= node->settings->alarm_on >> (detection->label & 31) & 1;
    ep_host_report(node, EP_MESSAGE_DETECTION, detection);
    ep_radio_detection(&node->radio, detection);
    ep_deterrent_hear(&node->deterrent, detection);
}

void ep_node_note_lone(ep_node *node, const ep_detection *detection) {
    if (!(node->status.health.faults & EP_FAULT_SELF_TEST))
        ep_host_report(node, EP_MESSAGE_LONE, detection);
}

static void keep_time(ep_node *node, uint32_t now_ms) {
    const uint32_t elapsed_ms = node->clock_started ? (now_ms - node->ticks_ms) & TICKS_MASK : 0;
    node->ticks_ms = now_ms;
    node->link.header.uptime_ms += elapsed_ms;
    node->polled_position = node->position;
    if (node->status.utc_s && (node->utc_ms += elapsed_ms) >= 1000) {
        const uint32_t seconds = ep_divide(node->utc_ms, 1000);
        node->status.utc_s += seconds;
        node->utc_ms -= 1000 * seconds;
    }
}

static void check_health(ep_node *node, uint32_t elapsed_ms) {
    ep_health *health = &node->status.health;
    const uint8_t microphone = health->microphone, faults = health->faults;
    const uint32_t battery_mv = node->hal->battery_mv(node->hal->context);
    const uint32_t radio_utc_s = ep_radio_utc_s(&node->radio);
    if (radio_utc_s)
        node->status.utc_s = radio_utc_s;
    health->battery_mv = (uint16_t)(battery_mv < 0xffff ? battery_mv : 0xffff);
    ep_gauge_read(&node->gauge, node->supplement, battery_mv);
    health->faults &= (uint8_t)~(EP_FAULT_RADIO | EP_FAULT_BATTERY | EP_FAULT_EMPTY);
    /* A receiver has no microphone to stop, and goes on relaying for as long as it can. */
    health->faults |= node->kernel ? node->gauge.faults : node->gauge.faults & EP_FAULT_BATTERY;
    health->faults |= node->evidence && node->evidence->shelf.faulty ? EP_FAULT_FLASH : 0;
    health->faults |= ep_radio_faulty(&node->radio) ? EP_FAULT_RADIO : 0;
    if (node->kernel && elapsed_ms && node->activity == EP_LISTENING)
        ep_monitor_judge(&node->monitor, elapsed_ms, node->info.rate_hz, health);
    node->status_due |= health->microphone != microphone || health->faults != faults;
    node->window_start_ms = ep_uptime_ms(node);
    if (elapsed_ms)
        ep_radio_health(&node->radio, health);
}

/* A post that does not know the time listens, and so does one whose audio the host is recording. */
static uint32_t due_activity(ep_node *node) {
    const ep_supplement *hours = node->supplement;
    const uint32_t utc_s = node->status.utc_s;
    if (node->status.health.faults & EP_FAULT_EMPTY)
        return ep_uptime_ms(node) - node->charged_ms < LAST_WORDS_MS ? EP_RESTING : EP_DRAINED;
    node->charged_ms = ep_uptime_ms(node);
    const bool listens = !node->kernel || !utc_s || ep_uptime_ms(node) < node->capture.until_ms ||
                         ep_within_hours(hours->listen_from_s, hours->listen_until_s, utc_s);
    return listens ? EP_LISTENING : EP_RESTING;
}

static void follow_duty(ep_node *node) {
    const bool listened = node->activity == EP_LISTENING;
    node->activity = due_activity(node);
    if (listened && node->activity != EP_LISTENING) {
        ep_node_flush(node);
        node->status.health.microphone = EP_MICROPHONE_RESTING;
        node->status_due = true;
        ep_radio_health(&node->radio, &node->status.health);
    } else if (!listened && node->activity == EP_LISTENING) {
        /* The microphone is judged afresh, on a whole window of audio. */
        ep_fill_bytes(&node->monitor, 0, sizeof node->monitor);
        node->window_start_ms = ep_uptime_ms(node);
    }
}

static void deter(ep_node *node) {
    ep_deterrent *rule = &node->deterrent;
    ep_journal_entry *entry = &node->journal.entry;
    ep_outcome outcome;
    while (ep_deterrent_step(rule, ep_uptime_ms(node), node->status.utc_s, &outcome)) {
        ep_host_report(node, EP_MESSAGE_OUTCOME, &outcome);
        ep_radio_outcome(&node->radio, &outcome);
    }
    if (entry->firings != rule->firings || entry->stimulus != rule->stimulus) {
        entry->firings = rule->firings;
        entry->stimulus = rule->stimulus;
        ep_node_remember(node);
    }
}

static void drive_pins(ep_node *node) {
    if (node->alarm_called)
        node->alarm_end_ms = ep_uptime_ms(node) + node->settings->alarm_ms;
    node->alarm_called = false;
    uint32_t pins = (uint32_t)(ep_uptime_ms(node) < node->alarm_end_ms) << EP_PIN_ALARM;
    if (node->deterrent.phase == EP_FIRING)
        pins |= 1u << (EP_PIN_STIMULUS + node->deterrent.stimulus);
    for (uint32_t changed = pins ^ node->pins, pin = 0; changed; changed >>= 1, pin++)
        if (changed & 1)
            node->hal->pin_write(node->hal->context, (int)pin, pins >> pin & 1);
    node->pins = pins;
}

/* Return `sleep_ms`, shortened so that the node wakes at `due_ms` if that comes first. */
static uint32_t wake_by(const ep_node *node, uint32_t sleep_ms, int64_t due_ms) {
    const int64_t left_ms = due_ms - ep_uptime_ms(node);
    return left_ms > 0 && left_ms < sleep_ms ? (uint32_t)left_ms : sleep_ms;
}

uint32_t ep_node_poll(ep_node *node, uint32_t now_ms) {
    keep_time(node, now_ms);
    const int64_t uptime_ms = ep_uptime_ms(node);
    if (!node->clock_started || uptime_ms - node->window_start_ms >= EP_MONITOR_WINDOW_MS)
        check_health(node, (uint32_t)(uptime_ms - node->window_start_ms));
    node->clock_started = true;
    if (uptime_ms >= node->heartbeat_ms) {
        node->heartbeat_ms = uptime_ms + 1000 * node->settings->heartbeat_s;
        node->status_due = true;
    }
    if (ep_is_tracing(node) && uptime_ms >= node->trace.deadline_ms)
        ep_trace_end(node, EP_TRACE_FAILED);
    ep_host_listen(node);
    follow_duty(node);
    deter(node);
    drive_pins(node);

    uint32_t sleep_ms = wake_by(node, LONGEST_SLEEP_MS, node->alarm_end_ms);
    sleep_ms = wake_by(node, sleep_ms, node->deterrent.phase_end_ms);
    const uint32_t radio_ms = ep_radio_poll(&node->radio, uptime_ms);
    sleep_ms = radio_ms < sleep_ms ? radio_ms : sleep_ms;
    bool busy = ep_host_speak(node) || node->trace.status.state == EP_TRACE_SERIAL;
    /* Clips come last, and only when the pins, the radio and the host have all had their news. */
    busy |= ep_evidence_work(node, busy ? 0 : sleep_ms);
    busy |= ep_fetching_send(node);
    return busy && sleep_ms > BUSY_SLEEP_MS ? BUSY_SLEEP_MS : sleep_ms;
}
