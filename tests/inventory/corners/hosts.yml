---
tree:
  hosts: single
  ignored: 1
  children:
    early:
    leaf:
      hosts:
        "y[8:10]:2022": &base {x: 1, y: 2}
        merged:
          <<: [*base, {x: 3, z: 4}]
          y: 5
        blank: {}
  vars:
    twice: {a: 1}
    twice: {b: 2}
    keys: {on: 1, off: 2}
    times: [2020-01-02, 2001-12-14 21:59:43.10 -5, 2001-12-15T02:59:43Z, 2001-1-2 3:04:05]
    tagged: [!!str 5, !!int "7", !!float 1, !!bool "yes", !!null ""]
    guarded: !unsafe "{{ not_jinja }}"
    guarded_list: !unsafe ["{{ a }}", 5]
    guarded_number: !unsafe 5
    loose_flow: [
    a, b,
    ]
    loose_quote: "one
    two"
    tight: "é"# no space before this comment
    tighter: [! 1]#
    url: [http://example.org:80/a?b, a:b]
    folded: >-
      one
        two

      three
    kept: |+
      text

empty:
