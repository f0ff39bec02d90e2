/* Running the kernel on known audio, for the host to compare with the twin: the self-test, and
 * traces. Nothing heard in either reaches the alarm, the deterrent or the radio. */
#include "state.h"

#define SELF_TEST_S 2
#define PATIENCE_MS 10000

static void finish_checksums(ep_node *node) {
    ep_trace_status *status = &node->trace.status;
    ep_flush(node->kernel);
    status->stages = node->info.stages;
    for (uint32_t i = 0; i < status->stages; i++)
        status->checksums[i] = ep_checksum(node->kernel, i);
}

uint32_t ep_self_test(ep_node *node) {
    const uint32_t total = SELF_TEST_S * node->info.rate_hz;
    ep_hearing_open(node, true);
    /* The signal is a sawtooth that rises in pitch and comes in bursts that die away. It exercises
     * every band at many levels, and it has onsets. */
    for (uint32_t i = 0; i < total;) {
        size_t count = 0;
        for (; count < EP_SCRATCH && i < total; i++)
            node->scratch[count++] = (int32_t)(i * i * 40503u) >> (1 + (i >> 10 & 7)) & ~0xff;
        ep_push(node->kernel, node->scratch, count);
    }
    finish_checksums(node);
    return ep_crc32(0, node->trace.status.checksums, 4 * node->info.stages);
}

static void tell(ep_node *node) {
    const ep_trace_status *status = &node->trace.status;
    const uint32_t stages = status->state == EP_TRACE_DONE ? status->stages : 0;
    node->trace.deadline_ms = ep_uptime_ms(node) + PATIENCE_MS;
    ep_link_send(&node->link, EP_MESSAGE_TRACE, status,
                 offsetof(ep_trace_status, checksums) + 4 * stages);
}

void ep_trace_end(ep_node *node, uint32_t state) {
    node->trace.status.state = state;
    tell(node);
    ep_hearing_open(node, false);
}

/* Returns false once the trace is complete. */
static bool push(ep_node *node, const int32_t *samples, size_t count) {
    ep_trace *trace = &node->trace;
    const uint32_t left = trace->wanted - trace->status.samples;
    count = count < left ? count : left;
    ep_push(node->kernel, samples, count);
    trace->status.samples += (uint32_t)count;
    if (count < left)
        return true;
    finish_checksums(node);
    ep_trace_end(node, EP_TRACE_DONE);
    return false;
}

void ep_trace_start(ep_node *node, const ep_command *command) {
    ep_trace *trace = &node->trace;
    const bool possible =
        node->kernel && (command->extra == EP_TRACE_SERIAL || command->extra == EP_TRACE_ARMED);
    /* The marker is the first sample that differs from the microphone's resting value, which is not
     * known until a sample has arrived. Until then the host has to repeat its command. */
    if (command->extra == EP_TRACE_ARMED && !node->has_heard)
        return;
    /* A command that repeats the trace's token starts nothing, and only gets its progress. */
    if (possible && command->token != trace->status.token) {
        ep_node_flush(node);
        ep_hearing_open(node, true);
        trace->status.token = command->token;
        trace->status.state = node->kernel ? command->extra : EP_TRACE_FAILED;
        trace->status.samples = trace->status.events = 0;
        trace->wanted = command->value;
        trace->resting = node->last_sample;
    }
    tell(node);
}

void ep_trace_feed(ep_node *node, const ep_command *command, uint32_t bytes) {
    const ep_trace_status *status = &node->trace.status;
    const uint32_t width = command->extra;
    if (status->state == EP_TRACE_SERIAL && command->token == status->token &&
        command->value == status->samples && width >= 1 && width <= 4) {
        size_t count = 0;
        for (uint32_t at = 0; at + width <= bytes;) {
            uint32_t sample = 0;
            for (uint32_t i = 0; i < width; i++)
                sample = sample >> 8 | (uint32_t)command->data[at++] << 24;
            node->scratch[count++] = (int32_t)sample;
        }
        if (!push(node, node->scratch, count))
            return;
    }
    tell(node);
}

void ep_trace_microphone(ep_node *node, const int32_t *samples, size_t count) {
    ep_trace *trace = &node->trace;
    for (; count && trace->status.state == EP_TRACE_ARMED; count--)
        if (*samples++ != trace->resting)
            trace->status.state = EP_TRACE_MICROPHONE;
    if (trace->status.state == EP_TRACE_MICROPHONE && push(node, samples, count))
        trace->deadline_ms = ep_uptime_ms(node) + PATIENCE_MS;
}
