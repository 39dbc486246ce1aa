%{ for port in [80, 443] ~}
listen ${port}; # ${app} in ${upper(env)}
%{ endfor ~}
