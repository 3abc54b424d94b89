"""From a camera's packets to the few pictures worth decoding."""
