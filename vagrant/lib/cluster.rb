# frozen_string_literal: true

module Bootstrap
  # The machines that the settings ask for, and their inventory.
  class Cluster
    def initialize(settings)
      @settings = settings
      single = settings.topology == 'single'
      @control_plane = machines('cp', 10, single ? 1 : settings.control_plane)
      @etcd = machines('etcd', 30, settings.topology == 'external' ? settings.etcd : 0)
      @workers = machines('w', 100, single ? 0 : settings.workers)
    end

    # Each machine's address on the private network.
    def addresses
      @etcd.merge(@control_plane, @workers)
    end

    # The block gives the variables for logging in to a machine.
    def inventory
      hosts = addresses.to_h do |name, address|
        # The default route is on the provider's own network, where VirtualBox gives all the same address.
        [name, { 'ansible_host' => address, 'ip' => address }.merge(yield(name))]
      end
      children = groups.transform_values { |members| { 'hosts' => members.transform_values { nil } } }
      { 'all' => { 'vars' => variables, 'hosts' => hosts, 'children' => children } }
    end

    private

    def machines(prefix, offset, count)
      (1..count).to_h { |number| ["#{prefix}#{number}", "#{@settings.subnet}.#{offset + number}"] }
    end

    def virtual_address?
      @settings.endpoint == 'virtual' && @settings.topology != 'single'
    end

    def groups
      {
        'kube_control_plane' => @control_plane,
        'etcd' => @etcd.empty? ? @control_plane : @etcd,
        'kube_node' => @workers.empty? ? @control_plane : @workers,
        'kube_load_balancer' => (@control_plane if virtual_address?)
      }.compact
    end

    def variables
      {
        'etcd_deployment_type' => @etcd.empty? ? 'kubeadm' : 'host',
        'loadbalancer_apiserver' => ({ 'address' => "#{@settings.subnet}.10", 'port' => 8443 } if virtual_address?)
      }.compact.merge(@settings.variables)
    end
  end
end
