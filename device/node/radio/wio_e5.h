/* LoRaWAN through the AT commands of a Seeed Wio-E5, without waiting.
 *
 * Before a message can go, the modem may need setting up, a join, or an empty uplink to flush MAC
 * replies. Each of those is an attempt of its own, so that each is charged to the budget. */
#ifndef EP_RADIO_WIO_E5_H
#define EP_RADIO_WIO_E5_H

#include "../hal.h"
#include "transport.h"

#define EP_LORAWAN_BYTES (13 + EP_PAYLOAD_BYTES)

typedef struct {
    const ep_hal *hal;
    const ep_radio_settings *settings;
    int64_t due_ms;      /* when to poll next */
    int64_t write_ms;    /* when the command may be written */
    int64_t deadline_ms; /* for its reply */
    int64_t rejoin_ms;
    int64_t ask_time_ms;  /* when the network may next be asked for the time */
    ep_time_reading time; /* from its latest answer */
    bool asked_time;      /* with the uplink under way */
    uint8_t message[EP_PAYLOAD_BYTES];
    uint8_t step;
    bool busy, faulty;
    bool plain;     /* send no wake-up bytes, in case the modem is not in its low-power mode */
    bool succeeded; /* the join or uplink under way has reported success */
    uint8_t out_bytes, written;
    uint8_t line_bytes;
    char out[64], line[40];
} ep_wio;

/* The airtime, at most, of the next attempt. An `urgent` one puts off the weekly join. */
uint32_t ep_wio_airtime_ms(ep_wio *modem, bool urgent, int64_t now_ms);

/* Start that attempt. Asking for the time delays it, so alarms leave `may_ask_time` off. */
void ep_wio_send(ep_wio *modem, const uint8_t message[EP_PAYLOAD_BYTES], bool may_ask_time,
                 int64_t now_ms);

/* Returns how an attempt ended, once. */
enum ep_attempt ep_wio_poll(ep_wio *modem, int64_t now_ms);

#endif
