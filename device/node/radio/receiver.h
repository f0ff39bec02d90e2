/* A receiver board: frames from the air go to the gateway, and its acknowledgements go back.
 * It holds no key. */
#ifndef EP_RADIO_RECEIVER_H
#define EP_RADIO_RECEIVER_H

#include "airtime.h"
#include "sx1262.h"

typedef struct {
    ep_sx1262 chip;
    ep_budget *budget;
    int64_t heard_ms;   /* when the latest frame came */
    int64_t restart_ms; /* when to reset the chip, in case it has gone deaf */
    int64_t reply_ms;   /* the first poll after the reply came */
    bool forward;       /* the chip's frame has yet to go to the gateway */
    uint8_t reply_bytes, reply[EP_FRAME_BYTES];
} ep_receiver;

/* Returns the uptime at which to poll again. */
int64_t ep_receiver_poll(ep_receiver *receiver, int64_t now_ms);

/* Transmit a frame soon. If the budget does not allow it in time, it is dropped, and the post
 * tries again. */
void ep_receiver_reply(ep_receiver *receiver, const uint8_t *data, size_t bytes);

/* Write the signal strength, the signal-to-noise ratio and the frame that was heard. Returns the
 * number of bytes, which is 0 if there is no new frame. */
size_t ep_receiver_take(ep_receiver *receiver, uint8_t out[2 + EP_FRAME_BYTES]);

#endif
