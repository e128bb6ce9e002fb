blueprint:
  name: edged visitor notification
  description: >-
    Tells a phone "Ada is at the door" or "Someone unknown is at the door".
    If an unknown visitor is recognised a moment later, the name replaces the first notification.
    With `snapshots = true` on the node, it shows the visitor's picture.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    camera:
      name: Camera
      description: The camera's visit entity, such as "porch front visit".
      selector:
        entity:
          filter:
            - integration: mqtt
              domain: event
    phone:
      name: Phone
      description: It needs the Home Assistant app.
      selector:
        device:
          filter:
            - integration: mobile_app
    place:
      name: Place
      description: The end of the sentence.
      default: at the door
      selector:
        text:
    announce:
      name: Announce
      default: [recognized, unknown]
      selector:
        select:
          multiple: true
          options:
            - { label: People who are enrolled, value: recognized }
            - { label: Unknown visitors, value: unknown }
    snapshot:
      name: Picture
      description: Needed only if you have changed the id of the camera's visit or snapshot entity.
      default: ""
      selector:
        entity:
          filter:
            - integration: mqtt
              domain: image
    max_age:
      name: Oldest event
      description: After an outage a node sends what it kept. Events older than this stay silent.
      default: 60
      selector:
        number: { min: 5, max: 3600, unit_of_measurement: s }

mode: queued
max: 50

variables:
  place: !input place
  snapshot: !input snapshot
  announce: !input announce
  max_age: !input max_age

triggers:
  # An event entity shows its last event again when it comes back from unavailable.
  - trigger: state
    entity_id: !input camera
    not_from: unavailable
    not_to: [unavailable, unknown]

conditions:
  - alias: A new and recent event of a kind to announce
    condition: template
    value_template: >-
      {% set event = trigger.to_state.attributes if trigger.to_state else {} %}
      {{ event.get('event_type') in announce
         and trigger.from_state is not none
         and event.id != trigger.from_state.attributes.get('id')
         and as_timestamp(now()) - as_timestamp(event.time, 0) <= max_age }}

actions:
  - variables:
      sentence: >-
        {% set person = trigger.to_state.attributes.person -%}
        {{ person.name if person else 'Someone unknown' }} is {{ place }}
      visit: "edged-{{ trigger.to_state.attributes.visit }}"
      picture: >-
        {{ snapshot or trigger.entity_id | regex_replace('^event[.](.*)_visit', 'image.\\1_snapshot') }}
  - if:
      # The node sends the picture just before the event. An older one shows somebody else.
      - condition: template
        value_template: >-
          {{ picture.startswith('image.')
             and as_timestamp(trigger.to_state.last_changed) - as_timestamp(states(picture), 0) < 3 }}
    then:
      - domain: mobile_app
        type: notify
        device_id: !input phone
        message: "{{ sentence }}"
        data:
          tag: "{{ visit }}"
          image: "/api/image_proxy/{{ picture }}?event={{ trigger.to_state.attributes.id }}"
          # Otherwise a sleeping Android phone may show it minutes late.
          ttl: 0
          priority: high
    else:
      - domain: mobile_app
        type: notify
        device_id: !input phone
        message: "{{ sentence }}"
        data: { tag: "{{ visit }}", ttl: 0, priority: high }
