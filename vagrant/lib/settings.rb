# frozen_string_literal: true

require 'ipaddr'
require 'yaml'

module Bootstrap
  # The checked contents of settings.yaml.
  class Settings
    PROVIDERS = %w[libvirt virtualbox].freeze

    def self.one_of(*words)
      ["one of #{words.join(', ')}", ->(value) { words.include?(value) }]
    end

    def self.number(range)
      ["a whole number from #{range.min} to #{range.max}", ->(value) { value.is_a?(Integer) && range.cover?(value) }]
    end

    def self.subnet?(value)
      value.is_a?(String) && IPAddr.new("#{value}.0").ipv4?
    rescue IPAddr::Error
      false
    end

    def self.text?(value)
      value.is_a?(String) && !value.empty?
    end

    def self.box_url?(value)
      return value.nil? || text?(value) unless value.is_a?(Hash)

      value.all? { |provider, url| PROVIDERS.include?(provider) && text?(url) }
    end

    RULES = {
      'topology' => one_of('single', 'stacked', 'external'),
      'endpoint' => one_of('virtual', 'local'),
      'control_plane' => number(1..9),
      'workers' => number(0..99),
      'etcd' => number(1..9),
      'box' => ["a box's name", method(:text?)],
      'box_url' => ["a URL, or a mapping from #{PROVIDERS.join(' or ')} to one", method(:box_url?)],
      'cpus' => number(2..256),
      'memory' => number(2048..1_048_576),
      'subnet' => ['the first three numbers of an IPv4 address', method(:subnet?)],
      'variables' => ['a mapping', ->(value) { value.is_a?(Hash) }]
    }.freeze

    def self.read(path)
      values = YAML.safe_load(File.read(path, encoding: 'bom|utf-8'), aliases: true)
      problems = values.is_a?(Hash) ? problems_in(values) : ['expected a mapping of settings']
      abort problems.map { |problem| "#{path}: #{problem}" }.join("\n") unless problems.empty?
      new(values)
    rescue Psych::Exception, SystemCallError => e
      abort "#{path}: #{e.message}"
    end

    def self.problems_in(values)
      problems = (values.keys - RULES.keys).map { |name| "unknown setting `#{name}`" }
      RULES.each do |name, (wanted, rule)|
        problems << "`#{name}` must be #{wanted}, not #{values[name].inspect}" unless rule.call(values[name])
      end
      members = { 'stacked' => 'control_plane', 'external' => 'etcd' }[values['topology']]
      problems << "`#{members}` must be odd, for etcd's quorum" if values[members].is_a?(Integer) && values[members].even?
      problems
    end

    def initialize(values)
      @values = values
    end

    RULES.each_key { |name| define_method(name) { @values[name] } }
  end
end
