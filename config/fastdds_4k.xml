<?xml version="1.0" encoding="UTF-8"?>
<!-- Carries 4K frames. Each process takes 64 MB of /dev/shm: in Docker, raise shm-size.
     It only adds shared memory, so the network is left as ROS's own settings make it. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>uw_enhance_shm</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="uw_enhance" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>uw_enhance_shm</transport_id>
      </userTransports>
      <useBuiltinTransports>true</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
