# frozen_string_literal: true

# A Vagrant provider whose machines are always running and do not exist.
class StandIn < Vagrant.plugin('2', :provider)
  def initialize(machine)
    super
    @machine = machine
  end

  def action(_name) = ->(_) { @machine.id = "id-of-#{@machine.name}" }

  def state = Vagrant::MachineState.new(:running, 'running', 'running')

  def ssh_info = { host: '127.0.0.1', port: 22, username: 'vagrant' }
end

Class.new(Vagrant.plugin('2')) do
  name 'stand-in'
  provider(:stand_in) { StandIn }
end
