<?xml version="1.0" encoding="UTF-8"?>
<!-- Carries 1080p frames. A camera and the node both fit in Docker's default 64 MB /dev/shm.
     Stays on loopback, whatever ROS's own settings say. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>uw_enhance_shm</transport_id>
      <type>SHM</type>
      <segment_size>25165824</segment_size>
      <port_queue_capacity>1024</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>uw_enhance_udp</transport_id>
      <type>UDPv4</type>
      <maxInitialPeersRange>32</maxInitialPeersRange>
      <interfaceWhiteList>
        <address>127.0.0.1</address>
      </interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="uw_enhance" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>uw_enhance_shm</transport_id>
        <transport_id>uw_enhance_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
