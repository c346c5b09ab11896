/* JSON to and from D-Bus. An object is a{sv}, an array av, a string s, an integer t, a real d, a
 * boolean b and null an empty av. Appending returns a negative errno on failure. */
#pragma once

#include <jansson.h>
#include <systemd/sd-bus.h>

/* As s, with U+FFFD for the characters that D-Bus cannot carry. NULL is the empty string. */
int bus_append_text(sd_bus_message *message, const char *text, size_t size);

/* As a{sv}. */
int bus_append_object(sd_bus_message *message, json_t *object);

/* An array of objects, as aa{sv}. */
int bus_append_objects(sd_bus_message *message, json_t *objects);

/* The next value, if it is a string, a boolean, a whole number, or an array, a{sv} or variant of
 * those; otherwise NULL. */
json_t *bus_read_value(sd_bus_message *message);
