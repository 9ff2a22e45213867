language: en
intents:
  switch:
    data:
      - sentences: ["turn {state} <thing>"]
  set:
    data:
      - sentences: ["set the {device} to {0..9:level}"]
  move:
    data:
      - sentences: ["open the {room} (window|door)"]
        slots: {open: true}
      - sentences: ["close the {room} (window|door)"]
        slots: {open: false}
  wait:
    data:
      - sentences: ["wait {0..9:count} (minute|hour|second)s"]
expansion_rules:
  thing: "the {room} {device}"
lists:
  state:
    values: [on, off]
  room:
    values: [garden, office, bedroom, kitchen]
  device:
    values:
      - light
      - fan
      - heater
      - in: radio
        out: wireless "set" */ ??/
