#include "usb.h"

#include "clocks.h"
#include "gates.h"
#include "hardware/gpio.h"
#include "hardware/structs/usb.h"
#include "pico/bootrom.h"
#include "setup.h"
#include "tusb.h"

/* A power bank looks like a computer until nothing answers, and a computer may be slow to boot.
 * So USB and its fast clock are offered for a while, then briefly from time to time. */
#define FIRST_OFFER_MS 20000
#define OFFER_MS 3000
#define REST_MS 60000
#define STALLED_MS 500
#define BOOTLOADER_BAUD 1200

static bool on, powered, moved, stalled;
static uint32_t switch_at_ms, moved_ms;

static void switch_to(bool wanted) {
    if (wanted == on)
        return;
    on = wanted;
    if (!on) {
        tud_deinit(0);
        /* TinyUSB resets the controller as it stops, which powers the transceiver up again. */
        hw_set_bits(&usb_hw->sie_ctrl, USB_SIE_CTRL_TRANSCEIVER_PD_BITS);
    }
    clocks_need(CLOCK_FOR_USB, on);
    if (on)
        tud_init(0);
}

void usb_poll(uint32_t now_ms) {
    if (powered != (!wired(PIN_USB_SENSE) || gpio_get(setup.pins[PIN_USB_SENSE]))) {
        powered = !powered;
        switch_to(powered);
        switch_at_ms = now_ms + FIRST_OFFER_MS;
    }
    if (powered && (int32_t)(now_ms - switch_at_ms) >= 0) {
        switch_to(!on);
        switch_at_ms = now_ms + (on ? OFFER_MS : REST_MS);
    }
    if (!on)
        return;
    tud_task();
    /* Where no pin senses USB power, a pulled cable shows only as a suspended bus. */
    if (tud_mounted() && (wired(PIN_USB_SENSE) || !tud_suspended()))
        switch_at_ms = now_ms + FIRST_OFFER_MS;
    if (moved || tud_cdc_write_available() == CFG_TUD_CDC_TX_BUFSIZE)
        moved_ms = now_ms;
    moved = false;
    /* Output that stands still means that no program has the port open. It is dropped, so that the
     * next program does not take old frames for new ones. */
    if (now_ms - moved_ms > STALLED_MS) {
        tud_cdc_write_clear();
        stalled = true;
    }
}

void tud_cdc_tx_complete_cb(uint8_t interface) {
    (void)interface;
    moved = true;
    stalled = false;
}

void tud_mount_cb(void) {
    stalled = false;
}

bool usb_news(void) {
    return on && tud_task_event_ready();
}

bool usb_listening(void) {
    return on && tud_ready() && !stalled;
}

size_t usb_write(const uint8_t *data, size_t bytes) {
    const size_t room = tud_cdc_write_available();
    const size_t taken = tud_cdc_write(data, MIN(bytes, room));
    tud_cdc_write_flush();
    return taken;
}

size_t usb_read(uint8_t *data, size_t bytes) {
    return on ? tud_cdc_read(data, bytes) : 0;
}

/* By convention, opening the port at 1200 baud restarts a board as a USB drive. `earpost flash`
 * does so, and the user need not press the button. */
void tud_cdc_line_coding_cb(uint8_t interface, const cdc_line_coding_t *coding) {
    (void)interface;
    if (coding->bit_rate == BOOTLOADER_BAUD) {
        ring_oscillator_run(true); /* The boot ROM restarts the chip on this clock. */
        gate_open(GATE_PINS);
        gate_open(GATE_FLASH);
        reset_usb_boot(0, 0);
    }
}
