#include "sx1262_commands.h"

#include "../bytes.h"

/* Each step's length and bytes, before ep_sx1262_compose adds those that vary. Registers 0x08d8 and
 * 0x0889 are changed as the datasheet's chapter on known limitations asks. The regulator stays
 * linear, since some modules have no inductor for the DC-DC converter. The amplifier is set up for
 * 22 dBm at every power, as in Semtech's LoRaMac-node, and SetTxParams then gives the true output
 * in dBm. */
static const uint8_t commands[STEPS][10] = {
    [STANDBY] = {2, 0x80, 0},        /* SetStandby: RC oscillator */
    [PROBE] = {5, 0x1d, 0x07, 0x40}, /* ReadRegister: the sync word, 0x14 */
    [TCXO] = {5, 0x97, 0, 0, TCXO_MS >> 2, TCXO_MS << 6 & 255}, /* SetDIO3AsTCXOCtrl */
    [CLEAR_ERRORS] = {3, 0x07},                                 /* ClearDeviceErrors */
    [CALIBRATE] = {2, 0x89, 0x7f},                    /* Calibrate: all, now that the clock runs */
    [RF_SWITCH] = {2, 0x9d, 1},                       /* SetDIO2AsRfSwitchCtrl */
    [PACKET_TYPE] = {2, 0x8a, 1},                     /* SetPacketType: LoRa */
    [CALIBRATE_IMAGE] = {3, 0x98},                    /* CalibrateImage */
    [FREQUENCY] = {5, 0x86},                          /* SetRfFrequency */
    [AMPLIFIER] = {5, 0x95, 4, 7, 0, 1},              /* SetPaConfig: SX1262, up to 22 dBm */
    [READ_CLAMP] = {5, 0x1d, 0x08, 0xd8},             /* ReadRegister: TxClampConfig */
    [WRITE_CLAMP] = {4, 0x0d, 0x08, 0xd8},            /* WriteRegister */
    [POWER] = {3, 0x8e, 0, 4},                        /* SetTxParams: 200 us ramp */
    [BUFFER_BASE] = {3, 0x8f},                        /* SetBufferBaseAddress */
    [MODULATION] = {5, 0x8b, 0, 0, 1},                /* SetModulationParams: coding rate 4/5 */
    [READ_QUALITY] = {5, 0x1d, 0x08, 0x89},           /* ReadRegister: TxModulation */
    [WRITE_QUALITY] = {4, 0x0d, 0x08, 0x89},          /* WriteRegister */
    [RX_GAIN] = {4, 0x0d, 0x08, 0xac, 0x96},          /* WriteRegister: boosted gain */
    [INTERRUPTS] = {9, 0x08, 0x02, 0x43, 0x02, 0x03}, /* SetDioIrqParams: done or timeout on DIO1 */
    [TX_STANDBY] = {2, 0x80, 0},
    [TX_PACKET] = {7, 0x8c, 0, 8, 0, 0, 1, 0}, /* SetPacketParams: explicit header, CRC */
    [TX_BUFFER] = {2, 0x0e, 0},                /* WriteBuffer */
    [TX_CLEAR] = {3, 0x02, 0x03, 0xff},        /* ClearIrqStatus */
    [TX_START] = {4, 0x83},                    /* SetTx */
    [TX_WAIT] = {4, 0x12},                     /* GetIrqStatus */
    [RX_PACKET] = {7, 0x8c, 0, 8, 0, 255, 1, 0},
    [RX_CLEAR] = {3, 0x02, 0x03, 0xff},
    [RX_START] = {4, 0x82, 0xff, 0xff, 0xff}, /* SetRx: continuous */
    [RX_ERRORS] = {4, 0x17},                  /* GetDeviceErrors */
    [RX_WAIT] = {4, 0x12},
    [RX_ACKNOWLEDGE] = {3, 0x02, 0x03, 0xff},
    [RX_LENGTH] = {4, 0x13}, /* GetRxBufferStatus */
    [RX_SIGNAL] = {5, 0x14}, /* GetPacketStatus */
    [RX_BUFFER] = {3, 0x1e}, /* ReadBuffer */
    [SLEEP_STANDBY] = {2, 0x80, 0},
    [SLEEP] = {2, 0x84, 0}, /* SetSleep: cold */
};

uint32_t ep_sx1262_compose(const ep_sx1262 *chip, uint8_t *data) {
    const ep_radio_settings *settings = chip->settings;
    uint32_t bytes = commands[chip->step][0];
    ep_copy_bytes(data, commands[chip->step] + 1, bytes);
    switch (chip->step) {
    case TCXO:
        data[1] = settings->tcxo - 1;
        break;
    case CALIBRATE_IMAGE:
        ep_copy_bytes(data + 1, settings->calibration, 2);
        break;
    case FREQUENCY:
        ep_put_big_endian(data + 1, settings->frequency, 4);
        break;
    case WRITE_CLAMP:
        data[3] = chip->value | 0x1e;
        break;
    case POWER:
        data[1] = settings->power_dbm;
        break;
    case MODULATION:
        data[1] = settings->spreading;
        data[2] = 4 + settings->bandwidth;
        data[4] = ep_low_data_rate(settings->spreading, settings->bandwidth);
        break;
    case WRITE_QUALITY:
        data[3] = settings->bandwidth == 2 ? chip->value & 0xfb : chip->value | 4;
        break;
    case TX_PACKET:
        data[4] = chip->out_bytes;
        break;
    case TX_BUFFER:
        ep_copy_bytes(data + bytes, chip->out, chip->out_bytes);
        return bytes + chip->out_bytes;
    case TX_START: /* The chip gives up if the frame outlasts this timeout, in 1/64 ms. */
        ep_put_big_endian(data + 1, (ep_sx1262_airtime_ms(chip) + 100) << 6, 3);
        break;
    case RX_BUFFER: /* The chip sends one byte of the frame for each zero that it is sent. */
        data[1] = chip->offset;
        for (uint32_t i = 0; i < chip->heard_bytes; i++)
            data[bytes++] = 0;
        break;
    }
    return bytes;
}
