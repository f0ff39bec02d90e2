/* Runs a node under the sanitizers with every counter about to wrap, and writes what it says.
 *
 *     stress IMAGE SETTINGS < STEPS
 *
 * A step is a letter, a 16-bit length and that many bytes: `s` from the host, `a` of audio,
 * `d` a detection of the class `length`, `t` that many milliseconds, `o` an overrun, `r` a reboot,
 * `f` for the flash: a 32-bit offset, and what to put there. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "state.h"

#define CLIP_SECTORS 6
#define CLIP_MEMORY_BYTES 8192

static uint8_t flash[(EP_NODE_SECTORS + CLIP_SECTORS) * EP_SECTOR_BYTES];
static int32_t data[1 << 14];
static size_t unread, read_at;

static size_t port_write(void *context, int port, const uint8_t *bytes, size_t count) {
    return fwrite(bytes, 1, count < 100 ? count : 100, stdout);
}

static size_t port_read(void *context, int port, uint8_t *bytes, size_t count) {
    count = count < unread ? count : unread;
    memcpy(bytes, (uint8_t *)data + read_at, count);
    read_at += count, unread -= count;
    return count;
}

static int flash_read(void *context, uint32_t offset, void *bytes, size_t count) {
    memcpy(bytes, flash + offset, count);
    return 0;
}

static int flash_program(void *context, uint32_t offset, const void *bytes, size_t count) {
    memcpy(flash + offset, bytes, count);
    return 0;
}

static int flash_erase(void *context, uint32_t sector) {
    memset(flash + sector * EP_SECTOR_BYTES, 0xff, EP_SECTOR_BYTES);
    return 0;
}

static void entropy(void *context, uint8_t *bytes, size_t count) {
    memset(bytes, 1, count);
}

static void pin_write(void *context, int pin, int level) {
    if (pin >= EP_PIN_STIMULUS + EP_STIMULI)
        abort();
}

static uint32_t battery_mv(void *context) {
    return 70000;
}

static const void *load(const char *path, size_t *bytes) {
    FILE *file = fopen(path, "rb");
    *bytes = fread(data, 1, sizeof data, file);
    fclose(file);
    return memcpy(malloc(*bytes), data, *bytes);
}

static void age(ep_node *node) {
    ep_health *health = &node->status.health;
    health->reports = health->overruns = health->unheard_s = node->link.bad_frames = -2u;
    node->link.header.sequence = node->deterrent.next_firing = node->journal.entry.serial = -2u;
    node->link.head = node->link.tail = node->capture.block.first = -160u;
    node->link.header.uptime_ms = node->window_start_ms = 0xfffffff0;
    node->journal.entry.boot = -1u;
    if (node->evidence)
        node->evidence->history.position = -3000u;
    memset(flash, 0xff, sizeof flash);
    ep_node_remember(node);
}

int main(int argc, char **argv) {
    const ep_hal hal = {.flash_sectors = EP_NODE_SECTORS,
                        .write = port_write,
                        .read = port_read,
                        .pin_write = pin_write,
                        .flash_read = flash_read,
                        .flash_program = flash_program,
                        .flash_erase = flash_erase,
                        .entropy = entropy,
                        .battery_mv = battery_mv,
                        .clip_sectors = CLIP_SECTORS};
    ep_node_setup setup = {0};
    setup.image = load(argv[1], &setup.image_bytes);
    setup.settings = load(argv[2], &setup.settings_bytes);
    const size_t bytes = ep_node_bytes(setup.image, setup.image_bytes) + CLIP_MEMORY_BYTES;
    void *memory = malloc(bytes);
    ep_node *node;
    ep_node_open(&node, memory, bytes, &hal, &setup);
    age(node);
    uint32_t now_ms = -500u;
    ep_node_poll(node, now_ms);
    for (uint8_t step[3]; fread(step, 3, 1, stdin);) {
        const uint16_t length = (uint16_t)(step[1] | step[2] << 8);
        const ep_detection detection = {ep_uptime_ms(node), 0, 65535, length};
        const size_t count = strchr("saf", step[0]) ? fread(data, 1, length, stdin) : 0;
        if (step[0] == 's')
            unread = count, read_at = 0;
        if (step[0] == 'a')
            ep_node_audio(node, data, count / 4);
        if (step[0] == 'f')
            memcpy(flash + data[0], data + 1, count - 4);
        if (step[0] == 'd')
            ep_node_detect(node, &detection);
        if (step[0] == 't')
            now_ms += length;
        if (step[0] == 'o')
            ep_node_overrun(node, length);
        if (step[0] == 'r')
            ep_node_open(&node, memory, bytes, &hal, &setup);
        do
            ep_node_poll(node, now_ms);
        while (unread);
    }
    free(memory), free((void *)setup.image), free((void *)setup.settings);
    return 0;
}
