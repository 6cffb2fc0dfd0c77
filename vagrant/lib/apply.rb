# frozen_string_literal: true

require 'shellwords'
require 'yaml'

# Writes the inventory of the running machines, and hands it to `bootstrap`.
module Bootstrap
  def self.apply(cluster, environment)
    folder = environment.local_data_path
    providers = environment.active_machines.to_h
    inventory = cluster.inventory do |name|
      machine = providers[name.to_sym]&.then { |provider| environment.machine(name.to_sym, provider) }
      abort "#{name} is not running; start every machine with: vagrant up" unless machine&.ssh_info
      login(machine, folder.join('known_hosts'))
    end
    path = folder.join('inventory.yaml')
    path.write(inventory.to_yaml(line_width: -1))
    run('apply', '-i', path.to_s)
  end

  def self.login(machine, known_hosts)
    # Under the machine's id, so that a new machine at an old address is not a changed key.
    options = ["HostKeyAlias=#{machine.id}", %(UserKnownHostsFile="#{known_hosts}"), 'StrictHostKeyChecking=accept-new']
    ssh = machine.ssh_info
    {
      'ansible_user' => ssh[:username],
      'ansible_ssh_private_key_file' => ssh[:private_key_path].first.to_s,
      'ansible_ssh_common_args' => options.flat_map { |option| ['-o', option] }.shelljoin
    }
  end

  def self.run(*arguments)
    built = File.expand_path('../../target/release/bootstrap', __dir__)
    program = ENV.fetch('BOOTSTRAP_BINARY') { File.executable?(built) ? built : 'bootstrap' }
    succeeded = system(program, *arguments)
    abort "cannot run #{program}; build it with `cargo build --release`, then: vagrant provision" if succeeded.nil?
    abort 'bootstrap failed; to try again: vagrant provision' unless succeeded
  end
end
