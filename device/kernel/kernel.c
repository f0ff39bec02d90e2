/* The chain of stages: laying it out in the caller's memory, and passing data down it. */
#include "image.h"

#define CHECKSUM_FACTOR 0x01000193u

struct ep_kernel {
    ep_options options;
    /* NULL unless the options ask for checksums or a tap. Calling it through a pointer keeps its
     * registers out of ep_emit, which every row passes through. */
    ep_push_fn *observe;
    int32_t threshold_q16; /* 0 unless one was set */
    uint32_t count;
    /* The microphone, then `count` stages, then the sink that reports events. */
    ep_stage chain[];
};

static uint32_t aligned(uint32_t bytes) {
    return (bytes + 7) & ~7u;
}

static void report_event(ep_stage *sink, const int32_t *row, int count) {
    const ep_options *options = &sink->kernel->options;
    ep_event event;
    (void)count;
    event.start = sink[-1].at;
    event.length = (uint32_t)row[EP_EVENT_LENGTH];
    event.score_q16 = (uint16_t)row[EP_EVENT_SCORE];
    event.label = (uint16_t)row[EP_EVENT_LABEL];
    if (options->on_event)
        options->on_event(options->context, &event);
}

static void place(ep_stage *stage, const ep_plan *plan, uint8_t *memory) {
    stage->record = plan->record;
    stage->state = memory;
    stage->state_bytes = aligned(plan->state_bytes);
    stage->out = (void *)(memory + stage->state_bytes);
    stage->push = plan->push;
    stage->flush = plan->flush;
    ep_shape_copy(&stage->shape, &plan->out);
}

/* Plan every stage and add up the memory. Given a kernel, also place the stages in it. */
static int lay_out(const void *image, ep_info *info, ep_kernel *kernel) {
    uint32_t used = aligned((uint32_t)(sizeof *kernel + (info->stages + 2) * sizeof(ep_stage)));
    uint32_t offset = ep_image_first(image);
    ep_plan plan;
    plan.info = info;
    plan.in.width = 0;
    plan.in.first = 0;
    plan.in.bits = 31;
    plan.in.step = 1;
    if (kernel)
        ep_shape_copy(&kernel->chain[0].shape, &plan.in);
    for (uint32_t i = 1; i <= info->stages; i++) {
        const int error = ep_image_plan(image, &offset, &plan);
        if (error)
            return error;
        if (kernel)
            place(&kernel->chain[i], &plan, (uint8_t *)kernel + used);
        used += aligned(plan.state_bytes) + aligned(4 * (uint32_t)plan.out_values);
        ep_shape_copy(&plan.in, &plan.out);
    }
    info->memory_bytes = used;
    /* An image must have a threshold if its last stage forms events, and must not otherwise. */
    const bool ends_in_events = plan.in.width == EP_EVENT_WIDTH && plan.in.step == 0;
    return ends_in_events == (info->threshold_q16 != 0) ? EP_OK : EP_ERROR_INVALID;
}

int ep_inspect(const void *image, size_t bytes, ep_info *info) {
    const int error = ep_image_check(image, bytes, info);
    return error ? error : lay_out(image, info, NULL);
}

static void discard(ep_stage *sink, const int32_t *row, int count) {
    (void)sink, (void)row, (void)count;
}

static void observe(ep_stage *stage, const int32_t *values, int count) {
    const ep_options *options = &stage->kernel->options;
    if (options->checksums) {
        uint32_t sum = stage->checksum;
        if (stage->shape.step == 0)
            sum = (sum + (uint32_t)stage->at) * CHECKSUM_FACTOR;
        for (const int32_t *value = values, *end = values + count; value != end; value++)
            sum = (sum + (uint32_t)*value) * CHECKSUM_FACTOR;
        stage->checksum = sum;
    }
    if (options->tap) {
        int index = 0;
        for (const ep_stage *before = stage->kernel->chain + 1; before != stage; before++)
            index++;
        options->tap(options->context, index, values, count, stage->at);
    }
}

int ep_open(ep_kernel **opened, void *memory, size_t memory_bytes, const void *image,
            size_t image_bytes, const ep_options *options) {
    ep_kernel *kernel = memory;
    ep_info info;
    const int error = ep_inspect(image, image_bytes, &info);
    if (error)
        return error;
    if ((uintptr_t)memory & 7)
        return EP_ERROR_ALIGNMENT;
    if (memory_bytes < info.memory_bytes)
        return EP_ERROR_MEMORY;
    lay_out(image, &info, kernel);
    if ((uint32_t)options->entry_stage >= info.stages ||
        kernel->chain[options->entry_stage].shape.width != 0)
        return EP_ERROR_INVALID;
    kernel->options.on_event = options->on_event;
    kernel->options.tap = options->tap;
    kernel->options.context = options->context;
    kernel->options.checksums = options->checksums;
    kernel->options.entry_stage = options->entry_stage;
    kernel->observe = options->checksums || options->tap ? observe : NULL;
    kernel->threshold_q16 = 0;
    kernel->count = info.stages;
    for (uint32_t i = 0; i < info.stages + 2; i++)
        kernel->chain[i].kernel = kernel;
    /* A chain that forms no events is a front end, whose rows the caller reads through the tap. */
    kernel->chain[info.stages + 1].push = info.threshold_q16 ? report_event : discard;
    ep_reset(kernel);
    *opened = kernel;
    return EP_OK;
}

void ep_reset(ep_kernel *kernel) {
    for (ep_stage *stage = kernel->chain + 1; stage <= kernel->chain + kernel->count; stage++) {
        /* Without `volatile` the compiler would call memset, which a board may not have. */
        volatile uint8_t *state = stage->state;
        for (uint32_t i = 0; i < stage->state_bytes; i++)
            state[i] = 0;
        stage->at = stage->shape.first;
        stage->checksum = 1;
    }
}

void ep_emit(ep_stage *stage, const int32_t *values, int count) {
    ep_stage *next = stage + 1;
    if (stage->kernel->observe)
        stage->kernel->observe(stage, values, count);
    if (stage->shape.step == 0)
        next->at = stage->at;
    next->push(next, values, count);
    stage->at += stage->shape.width ? stage->shape.step : stage->shape.step * count;
}

void ep_push(ep_kernel *kernel, const int32_t *samples, size_t count) {
    ep_stage *entry = kernel->chain + 1 + kernel->options.entry_stage;
    while (count) {
        const int block = count < EP_BLOCK ? (int)count : EP_BLOCK;
        entry->push(entry, samples, block);
        samples += block;
        count -= (size_t)block;
    }
}

void ep_flush(ep_kernel *kernel) {
    ep_stage *stage = kernel->chain + 1 + kernel->options.entry_stage;
    for (; stage <= kernel->chain + kernel->count; stage++)
        if (stage->flush)
            stage->flush(stage);
}

void ep_set_threshold(ep_kernel *kernel, uint16_t threshold_q16) {
    kernel->threshold_q16 = threshold_q16;
}

int32_t ep_threshold_q16(const ep_stage *stage, int32_t own_q16) {
    return stage->kernel->threshold_q16 ? stage->kernel->threshold_q16 : own_q16;
}

uint32_t ep_checksum(const ep_kernel *kernel, uint32_t stage) {
    return stage < kernel->count ? kernel->chain[stage + 1].checksum : 0;
}
