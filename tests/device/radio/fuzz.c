/* Feeds the radio hostile chips, modems, frames and flash, for the sanitizers to judge.
 * Reads three settings blocks from standard input. Prints how far the inputs got. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "radio/radio.h"

#define SECTORS (EP_NODE_SECTORS + 4)
#define SLOTS 240

static uint8_t flash[SECTORS * EP_SECTOR_BYTES];
static char command[80], reply[400];
static unsigned frames, uplinks, forwarded, reopened;

static bool one_in(int n) {
    return rand() % n == 0;
}

/* Small, large and borderline values, more often than chance gives them. */
static uint32_t nasty(void) {
    uint32_t near[] = {0, 1u << 31, (uint32_t)rand() << 1, (uint32_t)rand() % 300};
    return near[rand() % 4] + (uint32_t)(rand() % 9 - 4);
}

static void noise(void *context, uint8_t *data, size_t bytes) {
    (void)context;
    while (bytes--)
        data[bytes] = (uint8_t)rand();
}

static void spi(void *context, uint8_t *data, size_t bytes) {
    uint8_t opcode = data[0];
    frames += opcode == 0x83;
    noise(context, data, bytes);
    if (one_in(20))
        return;
    if (opcode == 0x1d)
        data[4] = 0x14;
    if (opcode == 0x12 || opcode == 0x17)
        data[3] = 3;
    if (opcode == 0x13)
        data[2] = one_in(2) ? 13 : data[2] % 80;
    if (opcode == 0x1e && bytes > 3)
        data[3] = 0xa1;
}

static int pin_read(void *context, int pin) {
    (void)context;
    return pin == EP_PIN_RADIO_BUSY ? one_in(4) : one_in(2);
}

static void pin_write(void *context, int pin, int level) {
    (void)context, (void)pin, (void)level;
}

static size_t modem_write(void *context, int port, const uint8_t *data, size_t bytes) {
    static const char *const words[] = {"Start",
                                        "Network joined",
                                        "ERROR(-1)",
                                        "Length error 3",
                                        "Please join network first",
                                        "No band in 9ms",
                                        "OK"};
    (void)context, (void)port;
    assert(bytes < sizeof command);
    const uint8_t *name = memchr(data, '+', bytes);
    if (name) {
        snprintf(command, sizeof command, "%.*s", (int)(data + bytes - name), (const char *)name);
        command[strcspn(command, "=\r")] = 0;
        uplinks += !strcmp(command, "+MSGHEX");
        const char *word = one_in(20) ? words[rand() % 7] : words[command[1] == 'J'];
        char time[] = "2031-12-17 06:30:00";
        time[rand() % strlen(time)] = (char)(one_in(2) ? '0' + rand() % 10 : rand());
        word = strcmp(command, "+RTC") ? word : time;
        snprintf(reply, sizeof reply, "%s: %s\r\n%s: Done\r\n", command, word, command);
    }
    return one_in(8) ? (size_t)rand() % bytes : bytes;
}

static size_t modem_read(void *context, int port, uint8_t *data, size_t bytes) {
    size_t length = strlen(reply) < bytes ? strlen(reply) : bytes;
    (void)port;
    if (one_in(30)) {
        noise(context, data, bytes);
        return bytes;
    }
    length = one_in(4) ? (size_t)rand() % (length + 1) : length;
    memcpy(data, reply, length);
    memmove(reply, reply + length, sizeof reply - length);
    return length;
}

static int flash_read(void *context, uint32_t offset, void *data, size_t bytes) {
    (void)context;
    assert(offset >= EP_NODE_SECTORS * EP_SECTOR_BYTES && offset + bytes <= sizeof flash);
    memcpy(data, flash + offset, bytes);
    return -one_in(5000);
}

static int flash_program(void *context, uint32_t offset, const void *data, size_t bytes) {
    (void)context;
    assert(offset >= EP_NODE_SECTORS * EP_SECTOR_BYTES && offset + bytes <= sizeof flash);
    assert(offset % 4 == 0 && offset % EP_PAGE_BYTES + bytes <= EP_PAGE_BYTES);
    for (size_t i = 0; i < bytes; i++)
        flash[offset + i] &= one_in(500) ? (uint8_t)rand() : ((const uint8_t *)data)[i];
    return 0;
}

static int flash_erase(void *context, uint32_t sector) {
    (void)context;
    assert(sector >= EP_NODE_SECTORS && sector < SECTORS);
    memset(flash + sector * EP_SECTOR_BYTES, 255, EP_SECTOR_BYTES);
    return -one_in(10);
}

/* Change words of the heads and entries, and mostly make the checksums right again. */
static void mutate_flash(void) {
    for (int sector = EP_NODE_SECTORS; sector < SECTORS; sector++) {
        uint8_t *base = flash + sector * EP_SECTOR_BYTES;
        ep_queue_head head;
        uint32_t word = nasty();
        memcpy(&head, base, sizeof head);
        if (one_in(3))
            memcpy((uint8_t *)&head + rand() % (sizeof head / 4) * 4, &word, 4);
        head.crc = ep_crc32(one_in(10), &head, offsetof(ep_queue_head, crc));
        memcpy(base, &head, sizeof head);
        for (int changes = rand() % 6; changes; changes--) {
            ep_ledger_entry entry = {nasty() << 8 | (uint8_t)rand(), nasty(), nasty(), 0};
            entry.crc = ep_crc32(head.ledger.epoch + head.generation + one_in(10), &entry, 12);
            memcpy(base + EP_PAGE_BYTES + rand() % SLOTS * sizeof entry, &entry, sizeof entry);
        }
    }
}

static void run(const ep_settings *settings) {
    const ep_hal hal = {.flash_sectors = one_in(20) ? rand() % SECTORS : SECTORS,
                        .write = modem_write,
                        .read = modem_read,
                        .pin_write = pin_write,
                        .pin_read = pin_read,
                        .spi = spi,
                        .flash_read = flash_read,
                        .flash_program = flash_program,
                        .flash_erase = flash_erase,
                        .entropy = noise};
    ep_radio *radio = calloc(1, sizeof *radio);
    int64_t now_ms = one_in(4) ? (int64_t)nasty() << 8 : 0;
    uint8_t frame[2 + EP_FRAME_BYTES];
    ep_radio_open(radio, &hal, settings);
    reopened += radio->queue.head.generation > 0;
    for (int step = 0; step < 400; step++) {
        uint32_t wait_ms = ep_radio_poll(radio, now_ms);
        assert(wait_ms && ep_ledger_is_valid(&radio->queue.head.ledger));
        now_ms += one_in(200) ? nasty() : wait_ms;
        ep_detection detection = {now_ms - (one_in(9) ? nasty() : 0), nasty(), rand(), rand() % 40};
        ep_outcome outcome = {now_ms, rand(), rand(), rand(), rand(), nasty()};
        ep_health health;
        noise(NULL, (uint8_t *)&health, sizeof health);
        noise(NULL, frame, sizeof frame);
        if (one_in(6))
            ep_radio_detection(radio, &detection);
        if (one_in(50))
            ep_radio_outcome(radio, &outcome);
        if (one_in(50))
            ep_radio_health(radio, &health);
        if (one_in(20))
            ep_radio_from_host(radio, frame, (size_t)rand() % (sizeof frame + 1));
        forwarded += one_in(2) && ep_radio_to_host(radio, frame);
        ep_radio_utc_s(radio);
    }
    free(radio);
}

int main(int count, char **arguments) {
    struct {
        ep_settings settings;
        ep_supplement supplement;
    } blocks[3];
    assert(count == 2 && fread(blocks, sizeof blocks, 1, stdin) == 1);
    for (int round = 0; round < atoi(arguments[1]); round++) {
        ep_settings settings = blocks[rand() % 3].settings;
        if (one_in(3))
            settings.radio[rand() % 14] ^= one_in(2) ? nasty() : 1u << rand() % 32;
        if (round % 40 == 0)
            memset(flash, 255, sizeof flash);
        else if (one_in(2))
            mutate_flash();
        run(&settings);
    }
    printf("%u %u %u %u\n", frames, uplinks, forwarded, reopened);
    return 0;
}
